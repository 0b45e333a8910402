# SAC (Haarnoja et al. 2018). `model` is the actor. More keys are in _transitions.yaml.
defaults: [_transitions, _self_]
name: sac
family: sac
warmup_steps: 8000
updates_per_step: 0.25    # the replay ratio
n_step: null              # rewards in a target, before the critics' own value; null is 1 to 3, by an episode's length
batch_size: 256           # transitions per update
learning_rate: 0.0006     # of the actor, the critics and the temperature
tau: 0.02                 # how far the targets move in each update
critic_hidden: null       # layer widths; null takes the actor's, or [128, 128] if it has none
drift: 0.5                # the share of the noise in play that changes slowly, to explore further
temperature: 0.01         # the weight of entropy against the scaled rewards, at the start
learn_temperature: true   # move it towards an entropy of
target_entropy: -1.0      # this much for each number of an action
