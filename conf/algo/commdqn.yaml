# Communicating DQN. commac, dial and rial build on this file.
defaults: [_replay, _self_]
name: commdqn
family: comm

message: learned          # none, learned, q_values, or discrete (symbols with Q-values of their own)
message_size: 4           # numbers, or symbols
delay: 0                  # 0: heard on the same step; 1: on the next
dru_sigma: null           # a number turns the DRU on: such noise in training, and bits for a score
dru_growth: 1.0           # the noise grows by this factor,
dru_growth_steps: 1_000_000   # over this many environment steps
delivery: 1.0             # the chance that a message arrives in training; 0.5 is the usual dropout
pooling: sum              # of incoming messages; or mean, attention, or concat, which keeps senders apart
gate: false               # a learned factor on the outgoing message,
gate_cost: 0.001          # charged this times its mean
consistency_weight: 0.0   # of the loss that makes Q respond to messages; 0.01 is usual

shared: true              # one network for all agents, or one each
memory: 0                 # GRU layers, as wide as the model's first layer
sequence_length: null     # steps learned from at once, with memory or a delay; null: the episode, up to 32
own_share: 1.0            # of an agent's own reward; the rest is the others' mean
actor: false              # learn a stochastic policy beside the Q-values,
entropy_weight: 0.01      # with this bonus

steps: 256                # per iteration,
lanes: 16                 # in so many episodes side by side, which go on from one to the next
episodes: null            # whole episodes per iteration, in place of those two
updates: 16               # per iteration
on_policy: false          # learn from all of the latest episodes, instead of drawing from the replay
batch_size: 128           # sequences
replay_size: 100_000      # sequences, which without memory or a delay are single steps
warmup_steps: 0           # before learning starts
gamma: 0.95
normalise: true           # scale each agent's inputs by their running statistics
scale_rewards: true       # learn in units that depend on neither their scale nor their offset
target_every: 100         # updates between copies to the target network
optimiser: adam           # or sgd, or rmsprop
learning_rate: 0.001
momentum: 0.9             # with adam, its beta 1
max_gradient_norm: 10.0
epsilon_start: 1.0        # the chance of a random action falls from this
epsilon_end: 0.05         # to this,
epsilon_steps: 50_000     # over this many environment steps

demonstration: null       # a file for the backward curriculum,
curriculum_stride: 10     # which moves the start this many steps earlier
curriculum_iterations: 5  # after every this many iterations
