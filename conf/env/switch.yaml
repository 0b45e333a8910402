name: switch
id: rlbench/Switch
api: pettingzoo
common_reward: true
kwargs:
  agents: 3
