name: halfcheetah
id: HalfCheetah-v5
reuse: true
