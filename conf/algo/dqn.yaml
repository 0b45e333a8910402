# DQN (Mnih et al. 2015). `model` gives the actions' values. More keys are in _transitions.yaml.
defaults: [_transitions, _self_]
name: dqn
family: dqn
steps: 512
lanes: 8
replay_size: 100_000
updates_per_step: 0.125   # the replay ratio
batch_size: 128           # transitions per update
learning_rate: 0.001      # of Adam
target_every: 100         # updates between copies to the target network
huber_delta: 10.0         # errors are clipped to this, in the units of the scaled rewards
epsilon_start: 1.0        # the share of random actions, which falls
epsilon_end: 0.05         # to this
epsilon_steps: 50_000     # over so many steps
epsilon_repeat: 2         # for how many steps a random action lasts, on average

n_step: 5                 # rewards in a target, before the network's own value
double: true              # the online network chooses the target's action
duelling: true            # learn the state's value and the actions' advantages apart
