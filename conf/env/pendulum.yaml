name: pendulum
id: Pendulum-v1
reuse: true
