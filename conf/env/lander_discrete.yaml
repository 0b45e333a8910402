name: lander_discrete
id: LunarLander-v3
reuse: true
