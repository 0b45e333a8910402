name: acrobot
id: Acrobot-v1
reuse: true
