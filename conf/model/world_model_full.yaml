# The sizes of Ha and Schmidhuber (2018). The keys are those of world_model.yaml.
defaults: [world_model, _self_]
name: world_model_full
vision: conv
frame_size: 64
grey: false
latent: 32
memory: 256
frames: 30_000
learning_rate: 0.001
