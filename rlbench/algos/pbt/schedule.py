"""The winner's schedule: the values that its ancestors trained with, round by round."""

from typing import Any

from rlbench.algos.pbt.settings import TruncationSettings


def ancestors(rows: list[dict[str, Any]]) -> list[int]:
    """For each row, the member from whom the last row's best one descends."""
    line = [rows[-1]["pbt/best"]]
    for row in reversed(rows[:-1]):
        copied = row[f"pbt/{line[-1]}/copies"]
        line.append(line[-1] if copied is None else copied)
    return line[::-1]


def schedule(rows: list[dict[str, Any]], pbt: TruncationSettings) -> list[dict[str, Any]]:
    return [
        {"round": row["iteration"], "member": member}
        | {name: row[f"pbt/{member}/{name}"] for name in ("score", *pbt.ranges)}
        for row, member in zip(rows, ancestors(rows), strict=True)
    ]
