# Also for d4pg.
defaults: [_off_policy_lander]
