defaults: [_hindsight]
algo: {episodes: 1, action_l2: 1.0}
budget: {steps: 6000}
eval: {every: 10}
