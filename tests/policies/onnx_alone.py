"""Replays episodes through a graph with onnxruntime alone, and prints the largest difference.

Arguments: the graph, and a pickle of episodes, each a list of (inputs by name, expected action).
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import onnxruntime

session = onnxruntime.InferenceSession(sys.argv[1])
episodes = pickle.loads(Path(sys.argv[2]).read_bytes())
remembers = len(session.get_outputs()) == 2
states = np.zeros((len(episodes), session.get_inputs()[-1].shape[1] if remembers else 0), "float32")
worst = 0.0
# All go in one batch, which shrinks as they end.
for step in range(max(map(len, episodes))):
    live = [index for index, episode in enumerate(episodes) if step < len(episode)]
    seen, expected = zip(*(episodes[index][step] for index in live), strict=True)
    feed = {name: np.array([inputs[name] for inputs in seen], "float32") for name in seen[0]}
    if remembers:
        actions, states[live] = session.run(
            ["action", "next_state"], feed | {"state": states[live]}
        )
    else:
        [actions] = session.run(["action"], feed)
    expected = np.array(expected)
    assert (actions.shape, actions.dtype) == (expected.shape, expected.dtype)
    worst = np.maximum(worst, np.abs(actions.astype(float) - expected).max())
assert not {"rlbench", "torch"} & set(sys.modules)
print(worst)
