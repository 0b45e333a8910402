# On any images.
defaults: [_off_policy_cnn]
