# D4PG: DDPG with a categorical critic, 5-step returns and prioritised replay. See ddpg.yaml.
defaults: [ddpg, _self_]
name: d4pg
critic: categorical
n_step: 5
per: true
