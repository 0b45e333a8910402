name: mountaincar
id: MountainCarContinuous-v0
reuse: true
