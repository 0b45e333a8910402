name: wandb
project: null             # null takes WANDB_PROJECT, or else rlbench
entity: null              # null takes your default
tags: []
mode: null                # online or offline; null takes W&B's own setting
video: true               # film an episode at the end, if the environment can draw
timeout: 15               # seconds to wait for the server before going on offline
