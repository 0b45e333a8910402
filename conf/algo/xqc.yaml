# XQC (Palenicek et al. 2025). `model` is the actor. More keys are in _transitions.yaml.
defaults: [_transitions, _self_]
name: xqc
family: xqc
actors: 1                 # tasks per round
steps: 50                 # per actor and round,
lanes: 1                  # in so many episodes side by side
lag: 1                    # rounds that actors run ahead of the learner
warmup_steps: null        # of random actions, before learning starts; null is 2,000 to 5,000, by an episode's length
drift: 0.3                # the share of the noise in play that changes slowly, to explore further

updates_per_step: 1.0     # the replay ratio
actor_every: 2            # updates of the critics for each of the actor and the temperature
n_step: 2                 # rewards in a target, before the critics' own value
batch_size: 96            # transitions per update
learning_rate: 0.001      # of the actor, the critics and the temperature
decay_updates: 200_000    # divides the networks' rate by 1 + updates / this, at most 20; null keeps it
averaged_updates: 1000    # the saved policy averages the actors of about so many; 1 saves the last
tau: 0.01                 # how far the targets move in each update
critic_hidden: [128, 128, 128]   # layer widths; null takes the actor's
atoms: 101                # of each critic's distribution of values
temperature: 0.01         # the weight of entropy against the scaled rewards, at the start
learn_temperature: true   # move it towards an entropy of
target_entropy: -0.5      # this much for each number of an action
