name: cartpole
id: CartPole-v1
reuse: true
