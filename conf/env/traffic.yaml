name: traffic
id: rlbench/Traffic
api: pettingzoo
kwargs:
  level: easy             # or medium, or hard
  arrival_rate: null      # the chance of a car at each entry and step; null takes the level's
