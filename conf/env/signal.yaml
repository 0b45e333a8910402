name: signal
id: rlbench/Signal
api: pettingzoo
common_reward: true
