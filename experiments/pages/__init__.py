"""The pages of the manual that are written from the tables in experiments/results/."""
