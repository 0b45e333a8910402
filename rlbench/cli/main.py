"""The command line: dispatch, and errors as exit statuses."""

import argparse
import atexit
import contextlib
import gc
import importlib
import os
import sys
import traceback
from collections.abc import Callable

from rlbench.errors import InputError, Interrupted, RunError, suggest
from rlbench.launchers import mpi, multiprocess
from rlbench.system import machine, startup
from rlbench.usercode import references

COMMANDS = {
    "resume": "continue a run, perhaps with a larger budget or another launcher",
    "eval": "score a run's policy, or film it",
    "export": "write a run's policy as an ONNX graph",
    "check": "try an environment and project a run's cost, without training",
    "list": "algorithms, environments, models, and which fit together",
    "status": "one line per run below a folder",
    "report": "compare runs in an HTML page, with figures and tables",
    "sweep": "search hyper-parameters from a W&B sweep file",
    "upload": "send run folders to W&B",
}


def program() -> int:
    """Run `main` in a process that does nothing else, tuned to start and end quickly."""
    os.environ.update(machine.ONE_THREAD)  # before NumPy loads
    atexit.register(gc.freeze)  # a last collection would only delay the exit
    with contextlib.ExitStack() as stack:
        if _trains_on_the_default_pool(sys.argv[1:]):
            stack.enter_context(multiprocess.started_early())
        return main()


def main() -> int:
    """Carry out the command in `sys.argv`, and return its exit status."""
    os.environ.update(machine.ONE_THREAD)
    return _guarded(lambda: mpi.run_on_root(lambda: _guarded(lambda: _dispatch(sys.argv[1:]))))


def _trains_on_the_default_pool(argv: list[str]) -> bool:
    """A guess from the words alone. A wrong one costs only time."""
    other = ("-", "launcher", "experiment")
    return not mpi.started_ranks() and all("=" in w and not w.startswith(other) for w in argv)


def _dispatch(argv: list[str]) -> int:
    command = "train"
    if argv and argv[0] in COMMANDS:
        command, *argv = argv
    elif argv and argv[0].isalpha():
        raise InputError(
            f"There is no command '{argv[0]}'. {suggest(argv[0], COMMANDS)} "
            "To train, give only settings, as in `rlbench algo=cma env=cartpole`."
        )
    with startup.lasting_objects():
        module = importlib.import_module(f"rlbench.cli.{command}")
    listing = "\n".join(f"  {name:8}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="rlbench" if command == "train" else f"rlbench {command}",
        description=module.__doc__,
        epilog=f"commands, each with its own --help:\n{listing}" if command == "train" else None,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    module.declare(parser)
    parser.add_argument(
        "--trust", action="store_true", help="let other people's runs run the code that they name"
    )
    arguments = parser.parse_intermixed_args(argv)
    with references.trusting(arguments.trust):
        return int(module.run(arguments))


def _guarded(action: Callable[[], int]) -> int:
    try:
        return action()
    except SystemExit as leaving:  # argparse's
        return leaving.code if isinstance(leaving.code, int) else 1
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except RunError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except Interrupted as interruption:
        with contextlib.suppress(OSError):  # after SIGHUP there is no terminal
            print("Interrupted, and saved. The same command continues.", file=sys.stderr)
        return interruption.exit_status
    except KeyboardInterrupt:
        print("Interrupted.", file=sys.stderr)
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Exception:
        traceback.print_exc()
        return 1
