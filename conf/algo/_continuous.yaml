# For an actor and critics on bounded continuous actions. `model` is the actor.
defaults: [_replay, _self_]
topology: actor_learner   # or hogwild, which runs on one machine and is not reproducible
actors: 2                 # tasks per round; with hogwild, processes
episodes: 1               # per actor and round
lag: 1                    # rounds that actors run ahead of the learner
replay_size: 1_000_000    # steps; with hogwild, per worker
gamma: 0.99               # the discount
normalise: true           # scale inputs by their running statistics
critic_hidden: null       # layer widths; null takes the actor's, or [128, 128] if it has none

noise: gaussian           # on actions, to explore; or ou, for Ornstein-Uhlenbeck
noise_theta: 0.15         # ou's pull towards zero per step
random_share: 0.0         # of steps with a uniformly random action

her: false                # hindsight replay, for goal environments
her_share: 0.8            # of samples that get a goal reached later in their episode
her_keep_idle: 1.0        # the share that is stored of episodes which reach no goal but their start
