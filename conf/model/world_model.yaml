# A compact VAE and MDN-RNN, with an evolved controller on (z, h).
name: world_model
vision: dense             # or conv, the paper's network for 64x64 frames
frame_size: 32            # frames are resized to this many pixels a side
grey: true
action_repeat: 1          # steps for which each action is held; only their first frame is looked at
encoder_width: 64         # of the dense encoder's hidden layer
latent: 16                # the size of z
memory: 16                # the size of h, a multiple of 16; 0 leaves z alone
mixtures: 5               # Gaussians per latent
hidden: []                # layer widths of the controller; none makes it linear
initial_biases: null      # of its outputs, before the tanh; null starts all at zero
output_directions: null   # lists of one number per output: the search moves outputs only along these
whiten_search: false      # the search steps as if the features were uncorrelated
frames: 50_000            # at least this many are collected for each fit
refit_at: []              # generations at which to collect with the controller and fit again
exploration: 1.0          # strength of the noise on the controller while collecting
exploration_smoothing: 0.95   # its correlation from one step to the next
vision_updates: 1500      # per fit
memory_updates: 400       # per fit; 0 leaves the LSTM untrained
learning_rate: 0.002
kl_weight: 4.0            # of the KL term against the reconstruction error
reward_weight: 0.0        # of the first latent's error in foretelling the reward, in pixels
slow_weight: 0.0          # of the last latent's error in following the slowest feature, in pixels
ignore_still_pixels: false  # hides from the encoder the pixels that never varied in its data
weigh_pixels_alike: false   # gives all pixels one scale, where each would have its own deviation
dream: false              # evolve inside the model, in rounds that each collect `frames` and fit again
temperature: 1.0          # of the dream: above 1 it is less predictable than the model believes
dream_generations: 40     # per round
dream_length: null        # steps of a dream, from any real moment; null dreams whole episodes
pretrained: null          # a run folder or policy file whose VAE and MDN-RNN to use as they are
init_from: null           # one to start from, controller and all
