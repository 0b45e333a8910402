# The communicating actor-critic. See commdqn.yaml.
defaults: [commdqn, _self_]
name: commac
actor: true
entropy_weight: 0.05
epsilon_start: 0.0        # the policy explores by itself
epsilon_end: 0.0
