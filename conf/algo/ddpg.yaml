# DDPG (Lillicrap et al. 2016). More keys are in _deterministic.yaml and _transitions.yaml.
defaults: [_deterministic, _self_]
name: ddpg
family: ddpg
updates_per_step: 0.5     # the replay ratio
sigma: 0.2                # of the exploration noise, for actions in [-1, 1]

n_step: 3                 # rewards in a target, before the critic's own value
batch_size: 128           # transitions per update
learning_rate: 0.001      # of the critic
actor_every: 2            # critic updates per update of the actor and the targets
tau: 0.02                 # how far the targets move each time
