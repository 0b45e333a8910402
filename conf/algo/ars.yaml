# Augmented random search, V2-t (Mania et al. 2018). Its default model is linear.
defaults: [_search, _self_]
name: ars
family: ars
population: null          # even: two candidates for each direction
top_directions: null      # that a step follows; null takes the better half
sigma: 0.1                # of the noise
learning_rate: 0.05       # the step size
