name: hopper
id: Hopper-v5
reuse: true
