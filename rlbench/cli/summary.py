"""What a finished run prints."""

from rlbench.loggers import progress
from rlbench.loggers.progress import shorten
from rlbench.runs import diagnosis
from rlbench.runs.folder import RunFolder
from rlbench.runs.result import Run
from rlbench.runs.settings import Job


def print_summary(job: Job, finished: Run) -> None:
    record, folder = RunFolder(finished.dir).record(), shorten(finished.dir)
    kind = "Test" if job.settings.eval.final == "test" else "Fresh validation"
    print(f"\n{kind} return {progress.describe_result(finished.result)}")
    for line in progress.describe_tasks(finished.result):
        print(line)
    if numbers := progress.describe_info(finished.result):
        print(numbers)
    print(
        f"Trained for {progress.count(record['steps'])} steps, {record['iterations']} iterations, "
        f"in {progress.duration(record['seconds'])}"
    )
    for warning in record["warnings"]:
        print(f"Warning: {warning}")
    for line in diagnosis.lines(record):
        print(line)
    env = job.settings.env
    draws = bool(job.info.agents) if env.is_own else ":" not in (env.id or ":")
    print(f"Folder: {folder}")
    print(f"Next:   python -m rlbench eval {folder} --episodes 5" + draws * " --video run.gif")
