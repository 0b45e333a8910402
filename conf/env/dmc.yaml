name: dmc
id: rlbench/ControlSuite
kwargs:
  task: cheetah-run       # domain-task, as the DeepMind Control Suite names them
