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

from rlbench import registry
from rlbench.runs.folder import RunFolder
from rlbench.system import notices
from rlbench.usercode import references
from rlbench.usercode.references import Reference

CHANGED_VARIABLE_WARNING = (
    "{key} is read from {typed}, whose value is not known to be the one that the run had."
)


def admit(run: RunFolder, named: set[Reference], typed: bool = False) -> str:
    """Refuse code that the user has not vouched for, and return the folder to look for code in.

    That is the run's launch folder, or empty where there is no need or no reason to trust it.
    `typed` says that the user has typed settings, which may name code or files too. The variables
    among `named` are read here, and nowhere else.
    """
    record = run.record() if run.exists() else {}
    names_files = any(entry.startswith("file ") for entry in record.get("code", ()))
    if not references.trusted():
        if not (named or typed or names_files):
            return ""
        if not (record and is_own(run) and named <= references.in_config(run.config())):
            if named:
                raise references.refusal(run.path, named)
            return os.getcwd() if typed else ""
    _read_variables(named)
    folder: str = record.get("launch_folder", "")
    return folder if os.path.isdir(folder) else os.getcwd()


def is_own(run: RunFolder) -> bool:
    """Return whether the run's signature holds for its config, as that is stored or read."""
    record = run.record()
    folder = record.get("launch_folder", "")
    expected = [signature(folder, config) for config in (run.stored_config(), run.config())]
    return None not in expected and record.get("owner") in expected


def signature(launch_folder: str, config: dict[str, Any]) -> str | None:
    """Return the value of a run's `owner`, or None if the user has no key."""
    if (key := secret_key()) is None:
        return None
    signed = json.dumps([launch_folder, sorted(references.in_config(config))])
    return hmac.new(key, signed.encode(), "sha256").hexdigest()


def secret_key() -> bytes | None:
    """Return the user's key, or None where none can be kept, as in a read-only home."""
    with contextlib.suppress(OSError, RuntimeError):
        path = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "rlbench", "key")
        if not path.exists():
            _make_key(path)
        return path.read_bytes()
    return None


def _make_key(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as file:  # Only the user can read it.
        print(secrets.token_hex(), file=file, flush=True)
        with contextlib.suppress(FileExistsError):  # Of runs that start at once, the first wins.
            os.link(file.name, path)


def _read_variables(named: set[Reference]) -> None:
    for reference in sorted(named):
        if reference.is_variable:
            # Only the config package knows the grammar, and it lies above this one.
            resolve_again = registry.load("config.from_environment:resolve_again")
            key = reference.key
            typed = reference.target
            if resolve_again(key, typed, reference.digest).digest != reference.digest:
                notices.post(CHANGED_VARIABLE_WARNING.format(key=key, typed=typed))
