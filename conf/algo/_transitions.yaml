# For one agent that learns from a replay of its steps.
defaults: [_replay, _self_]
topology: actor_learner   # or hogwild, which runs on one machine and is not reproducible
actors: 2                 # tasks per round; with hogwild, processes
steps: 128                # per actor and round,
lanes: 2                  # in so many episodes side by side, which go on from round to round
episodes: null            # whole episodes per actor and round, in place of those two
lag: 1                    # rounds that actors run ahead of the learner
replay_size: 1_000_000    # steps; with hogwild, per worker
warmup_steps: 4000        # of random actions, before learning starts
gamma: null               # the discount; null follows the length of an episode
normalise: true           # scale inputs by their running statistics
scale_rewards: true       # learn values in units that follow the rewards' running statistics
hold_updates: 2000        # with model.init_from: the saved policy plays while the values are learned

her: false                # hindsight replay, for goal environments
her_share: 0.8            # of samples that get a goal reached later in their episode
her_keep_idle: 1.0        # the share that is stored of episodes which reach no goal but their start

learner: null             # {_target_: module.Class}, your subclass; further keys go to its constructor
compiled: true            # kernels update perceptrons on the CPU; false leaves all to torch's autograd
