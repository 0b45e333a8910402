# On a VectorEnv that steps its lanes as arrays, steps are cheap: play more, and go over them less.
algo: {lanes: 128, steps: 4096, epochs: 4}
