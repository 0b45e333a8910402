"""Learning from replay: one driver, and a short learner for each paper."""
