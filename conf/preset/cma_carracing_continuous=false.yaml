# These actions are one choice among five, so there are no pedals to join.
model: {initial_biases: null, output_directions: null}
env: {one_sided_actions: []}
