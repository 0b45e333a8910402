defaults: [ppo_lander]
