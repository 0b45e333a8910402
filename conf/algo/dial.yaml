# DIAL (Foerster et al. 2016). See commdqn.yaml.
defaults: [commdqn, _self_]
name: dial
delay: 1
dru_sigma: 2.0
memory: 2
lanes: 32
updates: 1
on_policy: true
replay_size: 5000
gamma: 1.0
optimiser: rmsprop
learning_rate: 0.0005
momentum: 0.05
epsilon_start: 0.05
