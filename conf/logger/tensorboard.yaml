# Writes tensorboard/ in the run folder.
name: tensorboard
