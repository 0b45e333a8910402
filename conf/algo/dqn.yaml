# DQN (Mnih et al. 2015). `model` gives the actions' values. More keys are in _transitions.yaml.
defaults: [_transitions, _self_]
name: dqn
family: dqn
steps: 256
lanes: 4
updates_per_step: 0.25    # the replay ratio
batch_size: 128           # transitions per update
learning_rate: 0.0006     # of Adam
target_every: 250         # updates between copies to the target network
huber_delta: 10.0         # errors are clipped to this, in the units of the scaled rewards
epsilon_start: 1.0        # the share of random actions, which falls
epsilon_end: 0.05         # to this
epsilon_steps: 30_000     # over so many steps
epsilon_repeat: 1         # for how many steps a random action lasts, on average

n_step: 3                 # rewards in a target, before the network's own value
double: true              # the online network chooses the target's action
duelling: false           # learn the state's value and the actions' advantages apart
