# Your own PettingZoo ParallelEnv: give env.entry_point=module:factory.
api: pettingzoo
