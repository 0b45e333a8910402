# TD3 (Fujimoto et al. 2018). More keys are in _deterministic.yaml and _transitions.yaml.
defaults: [_deterministic, _self_]
name: td3
family: td3
updates_per_step: 0.25    # the replay ratio
sigma: 0.2                # of the exploration noise, for actions in [-1, 1]

n_step: 3                 # rewards in a target, before the critics' own value
batch_size: 256           # transitions per update
learning_rate: 0.001      # of the critics
actor_every: 2            # critic updates per update of the actor and the targets
tau: 0.02                 # how far the targets move each time
target_noise: 0.2         # on the target's action,
target_noise_clip: 0.5    # and at most this large
