# For a search that moves a distribution over the weights. Each null follows the task, by a rule.
defaults: [_strategy, _self_]
population: null          # from 64 to 128, by the number of weights
episodes: null            # about 128 for the whole population
double_episodes_at: [100, 200, 400]
double_steps_at: null     # [50, 100] if the task's limit is at least 200 steps
averaging: 0.7
