# PPO for communicating agents. With message: none it is IPPO, or MAPPO with the central critic.
name: commppo
family: commppo

message: learned          # by the receivers' gradients; or none
message_size: 16
delay: 0                  # 0: heard on the same step; 1: on the next
pooling: mean             # of incoming messages; or attention, sum or concat
gate: false               # a learned factor on the outgoing message,
gate_cost: 0.001          # charged this times its mean
shared: true              # one network for all agents, or one each
memory: 0                 # GRU layers, as wide as the model's first layer
embedding_std: null       # of the first layer's starting weights; null makes them orthogonal
team_share: 0.0           # 0: an agent learns from its own reward; 1: from the team's mean
central_critic: false     # values from all agents' observations, instead of what each sees and hears

actors: 2                 # tasks per round
lanes: 32                 # episodes that each plays side by side; they go on in the next round
steps: 1024               # that each plays in a round, over all its lanes
epochs: 4                 # passes over a round
batch_size: 256           # steps of the whole team per update, about; with memory or a delay, whole pieces
learning_rate: 0.002      # of Adam,
decay_steps: null         # which falls linearly to 5% over this many steps; null keeps it
max_gradient_norm: 0.5
clip: 0.2                 # how far an action's probability may move for a gain, as a ratio
value_weight: 0.5         # of the critic's squared error in the loss
entropy_weight: 0.01      # of the entropy bonus
barrier_weight: 0.0       # of the mean of -log π over discrete actions, which keeps rare ones alive
gamma: 0.97               # the discount
gae_lambda: 0.9           # 0 trusts the critic after one step, and 1 never does
initial_std: 0.6          # of continuous actions, before their tanh
normalise: true           # scale each agent's inputs by their running statistics
scale_rewards: true       # learn in units that depend on neither their scale nor their offset
