"""Run folders with chosen scores, and the tables of a report on them."""

import csv
import shutil
from pathlib import Path

from rlbench.runs.folder import RunFolder


class Forge:
    """Copies of a real run, below `runs`."""

    def __init__(self, source):
        self.source = source

    def __call__(self, name, seed, score, hash="a", record=None, **groups):
        folder = RunFolder(shutil.copytree(self.source, f"runs/{name}"))
        config, own = folder.config() | {"seed": seed}, folder.record()
        folder.write_config(
            config | {group: config[group] | values for group, values in groups.items()}
        )
        folder.write_record(
            own | {"hash": hash, "result": own["result"] | {"return_mean": score}} | (record or {})
        )
        return folder

    def group(self, env, algo, scores, curve=((100, 1, 0),), untrained=None, **settings):
        """A run for each score. `curve` has rows of steps, seconds and what is added to it."""
        name = "-".join(map(str, (env, algo, *settings.values())))
        record = {"steps": curve[-1][0], "seconds": curve[-1][1]}
        record["initial_validation"] = None if untrained is None else {"return_mean": untrained}
        for seed, score in enumerate(scores):
            groups = {"env": {"name": env}, "algo": {"name": algo, **settings}}
            folder = self(f"{name}-{seed}", seed, score, name, record, **groups)
            folder.metrics_file.unlink()
            for iteration, (steps, seconds, added) in enumerate(curve, 1):
                row = {"iteration": iteration, "steps": steps, "time/seconds": seconds}
                folder.append_row(row | {"eval/return_mean": score + added})


def table(name, *columns):
    """Its rows as dicts, or else as lists of some columns, with numbers as numbers."""
    text = Path(f"runs/report/{name}.csv").read_text(encoding="utf-8")
    rows = list(csv.DictReader(text.splitlines()))
    return [[_value(row[column]) for column in columns] for row in rows] if columns else rows


def _value(text):
    try:
        return round(float(text), 9)
    except ValueError:
        return text
