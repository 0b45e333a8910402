# MAP-Elites and its CMA variants, on pyribs. It keeps the best policy of each kind of behaviour.
defaults: [_strategy, _self_]
name: mapelites
family: mapelites
variant: cma_mae          # or cma_me, or map_elites: plain Gaussian mutants of the elites
population: 60
emitters: 3               # searches side by side, which share the population
episodes: 4
sigma: 0.3                # of a mutation; for CMA, at the start
cells: null               # along each descriptor, as in [50, 50]; null makes about 2,500 in all
ranges: null              # [[low, high], ...]; null takes the task's, or widens the first generation's
min_fitness: null         # the QD score's zero and CMA-MAE's first threshold; null: the task's,
                          # or the first generation's worst
archive_rate: 0.01        # of CMA-MAE's thresholds: 1 is CMA-ME, and near 0 is CMA-ES
final_episodes: 8         # on which each elite is scored again, for the archive that is saved
# heats, hard_episodes and averaging cannot change.
