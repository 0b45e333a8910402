name: swimmer
id: Swimmer-v5
reuse: true
