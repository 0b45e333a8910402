name: walker2d
id: Walker2d-v5
reuse: true
