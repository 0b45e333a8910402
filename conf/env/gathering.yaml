name: gathering
id: rlbench/Gathering
api: pettingzoo
kwargs:
  view: vector            # or window (5x5 cells around the agent), or image (the whole board)
