name: lander
id: LunarLanderContinuous-v3
reuse: true
