defaults: [ddpg_pendulum]
algo: {tau: 0.01}
budget: {steps: 10_000}
