# For a deterministic actor and its critics. `model` is the actor.
defaults: [_transitions, _self_]
critic_hidden: null       # layer widths; null takes the actor's, or [128, 128] if it has none
action_l2: 0.0            # a cost on the mean squared action
saturation_cost: 0.1      # on outputs so large that the actor's tanh passes no gradient
noise: gaussian           # on actions, to explore; or ou, for Ornstein-Uhlenbeck
noise_theta: 0.15         # ou's pull towards zero per step
random_share: 0.0         # of steps with a uniformly random action
