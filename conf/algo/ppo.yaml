# PPO (Schulman et al. 2017). `model` is the actor.
name: ppo
family: ppo
actors: 2                 # tasks per round
lanes: 8                  # episodes that each plays side by side; they go on in the next round
steps: 1024               # that each plays in a round, over all its lanes

epochs: 6                 # passes over a round
batch_size: 256           # steps per update, about; a recurrent model takes whole pieces of episodes
learning_rate: 0.002      # of Adam,
decay_steps: null         # which falls linearly to 5% over this many steps; null keeps it
target_kl: 0.02           # the actor's rate shrinks while a round moves it further; null never does
max_gradient_norm: 0.5    # of the actor and the critic together
clip: 0.2                 # how far an action's probability may move for a gain, as a ratio
value_weight: 0.5         # of the critic's squared error in the loss
entropy_weight: null      # of the entropy bonus; null is 0.03 for choices, and 0 for continuous actions

gamma: null               # the discount; null follows the length of an episode
gae_lambda: 0.9           # 0 trusts the critic after one step, and 1 never does
initial_std: 0.8          # of continuous actions, before their tanh
drift: 0.35               # the share of their noise that changes slowly, to explore further
normalise: true           # scale inputs by their running statistics
scale_rewards: true       # learn in units that depend on neither their scale nor their offset
critic_hidden: null       # layer widths; null takes the actor's, or [128, 128] if it has none
shared_trunk: true        # with model=cnn and no critic_hidden, the critic is a head on the actor's layers
hold_rounds: 4            # with model.init_from: the saved policy plays while its values are learned

learner: null             # a subclass of rlbench.PPO, as {_target_: module.Class, ...}
compiled: true            # false finds every gradient by autograd alone
