defaults: [d4pg_fetch_reach]
algo: {n_step: 1}
