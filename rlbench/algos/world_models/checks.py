"""What a world model refuses before anything is trained, and which of its keys do nothing."""

from rlbench.algos.algorithm import Setup
from rlbench.errors import InputError
from rlbench.policies import storage
from rlbench.policies.settings import WorldModelSettings
from rlbench.system import machine

DREAMING = ("temperature", "dream_generations", "dream_length")
COLLECTING = ("frames", "exploration", "exploration_smoothing")
FITTING = (
    "vision_updates",
    "memory_updates",
    "learning_rate",
    "kl_weight",
    "reward_weight",
    "slow_weight",
    "ignore_still_pixels",
    "weigh_pixels_alike",
)


def check_world_model(setup: Setup) -> None:
    """Refuse frames that do not fit in memory, and a saved model that does not fit the run."""
    model = setup.model
    machine.require_memory(
        2 * model.frames * model.frame_size**2 * setup.architecture.spec["channels"],
        f"model.frames: holding {model.frames:,} frames",
        "Lower model.frames.",
    )
    if model.init_from and model.pretrained:
        raise InputError("model.pretrained: model.init_from brings a world model too. Give one.")
    if model.init_from:
        _check_saved_model(setup, "init_from", may_differ=())
    if model.pretrained:
        # A new controller may differ from the saved one, and may leave the memory unused.
        may_differ = ("controller",) if model.memory else ("controller", "memory")
        _check_saved_model(setup, "pretrained", may_differ)


def idle_model_keys(model: WorldModelSettings) -> dict[str, str]:
    """Return the keys of `model` that the others leave without effect, each with the reason."""
    idle: dict[str, str] = {}
    if not model.dream:
        idle |= dict.fromkeys(DREAMING, "model.dream is false")
    if not model.memory:
        idle["memory_updates"] = "model.memory is 0"
    if model.init_from:
        idle["initial_biases"] = "model.init_from brings its own controller"

    refits = bool(model.dream or model.refit_at)
    if model.pretrained or (model.init_from and not refits):
        if model.pretrained:
            reason = "model.pretrained is used as it is (model.init_from can be trained further)"
        else:
            reason = "model.init_from is trained further only at model.refit_at"
        idle |= dict.fromkeys(FITTING, reason)
        if model.refit_at:
            idle["refit_at"] = reason
        if not model.whiten_search:
            idle |= dict.fromkeys(COLLECTING, reason)
    elif not model.init_from:  # A saved model's sizes must be given, whether or not they count.
        if model.vision == "conv":
            idle["encoder_width"] = "the convolutional encoder has sizes of its own"
        if not model.memory:
            idle["mixtures"] = "model.memory is 0"
        if not refits:
            idle["exploration"] = "the controller collects frames only at model.refit_at"
    return {f"model.{key}": reason for key, reason in idle.items()}


def _check_saved_model(setup: Setup, key: str, may_differ: tuple[str, ...]) -> None:
    source = getattr(setup.model, key)
    saved = storage.read(source)
    if saved.spec["kind"] != "world_model":
        raise InputError(f"model.{key}: {source} holds no world model.")
    saved.check_fits(setup.info, f"model.{key}")
    spec = setup.architecture.spec
    differing = [name for name in spec if name not in may_differ and saved.spec[name] != spec[name]]
    if differing:
        theirs = ", ".join(f"{name}={saved.spec[name]}" for name in differing)
        ours = ", ".join(f"{name}={spec[name]}" for name in differing)
        raise InputError(
            f"model.{key}: the saved model has {theirs}, and this run has {ours}. "
            "Give this run the saved model's values, as model.KEY=VALUE."
        )
