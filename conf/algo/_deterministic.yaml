# For a deterministic actor and its critics. `model` is the actor.
defaults: [_transitions, _self_]
warmup_steps: 8000
critic_hidden: null       # layer widths; null takes the actor's, or [128, 128] if it has none
actor_rate_factor: 1.0    # the actor's learning rate, as a multiple of the critics'
action_l2: 0.0            # a cost on the mean squared action, in the units of the task's return
saturation_cost: 0.1      # on outputs so large that the actor's tanh passes no gradient
noise: gaussian           # on actions, to explore; or ou, for Ornstein-Uhlenbeck
noise_theta: 0.15         # ou's pull towards zero per step
drift: 0.5                # the share of gaussian noise, and of random actions, that changes slowly
random_share: 0.0         # of steps with a uniformly random action

critic: scalar            # or categorical
atoms: 51                 # of a categorical critic
value_min: null           # its support in the task's units, which follows the returns where null;
value_max: null           # for a scalar critic, bounds on the target
