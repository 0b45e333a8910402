name: ant
id: Ant-v5
reuse: true
