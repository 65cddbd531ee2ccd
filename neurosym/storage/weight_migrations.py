"""The weights of older models, brought up to date as they are read. Apart from the records, since they need NumPy."""

import numpy as np

from neurosym.storage.arrays import Arrays


def upgraded_paths(arrays: Arrays, facts_per_pair: float) -> Arrays:
    """The weights of `paths`. In 0.2.0 it kept every entity, and sent along 4,096 pairs from those of lowest degree.

    An attention that is even, but for a faint preference for a low degree, does the same.
    """
    if "limits" in arrays:
        return arrays
    old, (queries, depth, width) = dict(arrays), arrays["gates"].shape
    steps, gates = old.pop("steps").reshape(-1, depth, width), old.pop("gates")
    new = {"reach": np.zeros(len(steps))}
    for number in range(depth):
        layer = {f"{part}.weight": old.pop(f"{part}.{number}.weight") for part in ("received", "kept", "own")}
        layer["own.bias"] = np.sum([old.pop(f"{part}.{number}.bias") for part in ("received", "kept", "own")], axis=0)
        layer |= {f"norm.{name}": old.pop(f"norms.{number}.{name}") for name in ("weight", "bias")}
        layer |= {"steps": steps[:, number], "gates": gates[:, number], "crowding": np.array([0, -1e-4])}
        layer |= {"keys": np.zeros((len(steps), width)), "asked": np.zeros((queries, width))}
        layer |= {"damping": np.zeros(1), "level": np.zeros(width)}
        new |= {f"layer{number}.{name}": values for name, values in layer.items()}
    return old | new | {"limits": np.array([depth, 2**30, round(4096 * facts_per_pair)])}


def upgraded_blend(arrays: Arrays) -> Arrays:
    """The hybrid of 0.2.0 had twelve signals. The two that follow them, popularity and `paths`, get no weight."""
    old = {name: arrays.get(name) for name in ("blend.ranking", "blend.calibration")}
    is_old = {name: weights for name, weights in old.items() if weights is not None and weights.shape[1] < 14}
    return arrays | {name: np.insert(weights, [12, 12], 0, axis=1) for name, weights in is_old.items()}
