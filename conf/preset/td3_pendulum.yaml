defaults: [ddpg_pendulum]
algo: {tau: 0.02, sigma: 0.2}
budget: {steps: 14_000}
