"""`--cfg` and `--info`: Hydra's own reports, on the settings that a run would really get."""

from rlbench.config import hydra_app
from rlbench.config.command import read_command
from rlbench.config.compose import compose
from rlbench.runs.settings import to_config


def show_config(texts: list[str], arguments: list[str]) -> None:
    """Print a run's settings. `arguments` are Hydra's flags, and overrides of its own keys."""
    config = to_config(compose(texts).settings)
    hydra_app.show_config(config, read_command(texts).folders, arguments)


def show_info(texts: list[str], arguments: list[str]) -> None:
    """Print Hydra's report on the search path, the defaults and the plugins of a run."""
    settings = compose(texts).settings
    command = read_command(texts).for_training()
    choices = {"model": settings.model.name} | command.choices
    hydra_app.show_info(to_config(settings), command.folders, choices, arguments)
