"""Telling the user's own runs from those of others.

A run records a signature of its launch folder and of the code that its config names. The key is
the user's secret, so a folder stays their own when it moves, and nobody else can make one that is.
"""

import contextlib
import hmac
import json
import os
import secrets
import tempfile
from pathlib import Path
from typing import Any

from rlbench import references
from rlbench.references import Reference
from rlbench.runs.folder import RunFolder


def admit(run: RunFolder, named: set[Reference], typed: bool = False) -> str:
    """Refuse code that the user has not vouched for. Returns the folder to look for code in.

    That is the run's launch folder, or empty where there is no need or no reason to trust it.
    `typed` says that the user has typed settings, which may name code or files too.
    """
    trust = references.trusted()
    record = run.record() if run.exists() else {}
    needed = trust or named or typed or any(k.startswith("file ") for k in record.get("code", ()))
    if not needed:
        return ""
    if not trust and not (record and is_own(run) and named <= references.in_config(run.config())):
        if named:
            raise references.refusal(run.path, named)
        return os.getcwd() if typed else ""
    folder: str = record.get("launch_folder", "")
    return folder if os.path.isdir(folder) else os.getcwd()


def is_own(run: RunFolder) -> bool:
    record, config = run.record(), run.stored_config()
    if record.get("owner") is not None:
        return bool(record["owner"] == signature(record["launch_folder"], config))
    # Without a signature, as in format 1, all that speaks for a run is where it lies.
    launched = record["launch_folder"]
    if run.record_file.stat().st_uid != os.getuid() or launched != os.path.realpath(launched):
        return False
    if config.get("run_dir"):
        given, found = config["run_dir"], run.path
    else:  # below output_dir, by environment and algorithm
        given, found = config.get("output_dir"), run.path.parent.parent.parent
    made = os.path.normpath(os.path.join(launched, os.path.expanduser(str(given))))
    return bool(launched == os.getcwd() or made == str(found))


def signature(launch_folder: str, config: dict[str, Any]) -> str | None:
    """None where no key can be kept, as in a home folder that is read-only."""
    try:
        key = _key()
    except (OSError, RuntimeError):
        return None
    signed = json.dumps([launch_folder, sorted(references.in_config(config))])
    return hmac.new(key, signed.encode(), "sha256").hexdigest()


def _key() -> bytes:
    path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "rlbench", "key")
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as file:  # only we can read it
            print(secrets.token_hex(), file=file, flush=True)
            with contextlib.suppress(FileExistsError):  # of runs that start at once, the first wins
                os.link(file.name, path)
    return path.read_bytes()
