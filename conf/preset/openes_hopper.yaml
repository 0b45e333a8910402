defaults: [_mujoco_openes]
env: {shaping: {reward_offset: -0.9}}   # With the whole bonus for being alive, standing still wins.
