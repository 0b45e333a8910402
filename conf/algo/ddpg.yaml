# DDPG. `model` is the actor.
defaults: [_replay, _self_]
name: ddpg
family: ddpg
topology: actor_learner   # or hogwild, which runs on one machine and is not reproducible
actors: 2                 # tasks per round; with hogwild, processes
episodes: 1               # per actor and round
lag: 1                    # rounds that actors run ahead of the learner
warmup_steps: 4000        # of random actions, before learning starts
updates_per_step: 0.5

gamma: 0.99
n_step: 3
batch_size: 128
replay_size: 1_000_000    # steps; with hogwild, per worker
learning_rate: 0.001      # of the critic
actor_rate_factor: 1.0    # the actor's rate, as a multiple of that
actor_every: 2            # critic updates per update of the actor and the targets
tau: 0.02                 # how far the targets move each time
action_l2: 0.0            # a cost on the mean squared action
normalise: true           # scale inputs by their running statistics

critic: scalar            # or categorical
critic_hidden: null       # layer widths; null takes the actor's
atoms: 51                 # of a categorical critic
value_min: null           # its support, derived from the warm-up where null;
value_max: null           # for a scalar critic, bounds on the target
twin_critics: false       # take the lower of two
target_noise: 0.0         # on the target's action

noise: gaussian           # or ou, for Ornstein-Uhlenbeck
sigma: 0.2                # its standard deviation, for actions in [-1, 1]
noise_theta: 0.15         # ou's pull towards zero per step
random_share: 0.0         # of steps with a uniformly random action

her: false                # hindsight replay, for goal environments
her_share: 0.8            # of samples that get a goal reached later in their episode
her_keep_idle: 1.0        # the share that is stored of episodes which reach no goal but their start
