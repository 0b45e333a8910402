# Defaults for every run. Over them go the groups, then the presets, then the command line.
defaults:
  - _self_
  - algo: cma
  - env: carracing
  - model: null       # chosen by the algorithm, the environment and their preset
  - launcher: multiprocess
  - logger: none
  - pbt: none

seed: 0
device: cpu           # of the torch learners: cpu, cuda or auto

budget:               # the first limit reached ends training
  steps: 1_000_000    # giving one of these three clears the other two
  iterations: null
  seconds: null
  target: null        # a validation return at which to stop

eval:
  episodes: 100             # in the final test
  validation_episodes: 20
  every: 10                 # iterations between validations
  reference_episodes: null  # on the reference environment, to choose among the best validations;
                            # 0 for none. null is 16 for native Box2D tasks, 8 for MuJoCo's, or else 0
  actions: auto             # greedy takes the likeliest, and sampled draws them, if the learner has a
                            # distribution; auto saves whichever validates better
  max_steps: 10_000         # of an episode in validation, the test and evolution, if the task has no limit
  tasks: []                 # variants of env.kwargs that only the test plays, and reports as unseen
  final: test               # or `validation`: score on fresh validation seeds, and leave the test unseen

checkpoint:
  every_seconds: 60
  keep_finished: true       # needed to resume a finished run with a larger budget
  snapshots: false          # keep the policy of every validation

output_dir: outputs
run_dir: null               # an exact folder, instead of <output_dir>/<env>/<algo>/<hash>-seed<seed>
fresh: false                # move an existing run aside and start again
accept_changes: false       # go on although the code has changed
study: null                 # a label that groups runs in W&B

env:
  name: null                # the label in folders, presets and legends
  id: null                  # a Gymnasium id, or module:Name-v0
  entry_point: null         # or module:factory
  native: null              # module:Class, your own rlbench.Simulator; the above is then its reference
  descriptors: null         # module:function, which gives an episode's behaviour for mapelites
  api: gymnasium            # or pettingzoo
  backend: auto             # native, envpool, vector or gymnasium; auto takes the fastest that fits
  kwargs: {}                # for the constructor
  wrappers: []              # import paths, or {_target_: path, key: value}
  max_steps: null           # per episode, in place of the environment's own TimeLimit
  tasks: []                 # variants of kwargs, which episodes go through in turn
  max_instances: null       # live instances per worker, for heavy simulators
  reuse: false              # keep instances between episodes, with any state that they carry
  lanes_per_task: null      # episodes per task; lower it to keep many workers busy
  one_sided_actions: []     # indices of actions that rest at their low bound, like a brake
  common_reward: false      # all agents get one reward, which the return counts once
  shaping:                  # training only
    reward_min: null        # each reward is clipped to these,
    reward_max: null
    reward_scale: 1.0       # then scaled,
    reward_offset: 0.0      # then shifted
    max_steps: null         # a shorter episode limit
    patience: null          # cut an episode whose return sets no new high for this many steps
    min_progress: 0.0       # by how much a new high must beat the last
    cut_step_reward: 0.0    # evolution credits a cut episode with this for each step that it had left
    curriculum_steps: null  # for teams: over this many steps, env.kwargs.progress rises from 0 to 1
    fitness: mean           # of a candidate's returns: mean, median or min
