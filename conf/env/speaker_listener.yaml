name: speaker_listener
entry_point: mpe2.simple_speaker_listener_v4:parallel_env
api: pettingzoo
common_reward: true
reuse: true
