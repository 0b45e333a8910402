"""An archive of elites in a run folder: a table, a heat map, and a policy file for each elite."""

from matplotlib.figure import Figure

from rlbench.algos.archive import Archive
from rlbench.atomic import replacing
from rlbench.media.heat_map import draw_archive
from rlbench.policies import storage
from rlbench.runs.folder import RunFolder


def write_archive(folder: RunFolder, archive: Archive) -> None:
    files = [f"elites/{'_'.join(map(str, cell))}.safetensors" for cell in archive.cells.tolist()]
    (folder.path / "elites").mkdir(exist_ok=True)
    # A run that is killed here has not ended, and writes them all again.
    for file, parameters in zip(files, archive.parameters.astype("f4"), strict=True):
        elite = archive.base.holding(parameters=parameters[None])
        (folder.path / file).write_bytes(storage.encode(elite))

    columns = zip(files, archive.fitness.tolist(), *archive.descriptors.T.tolist(), strict=True)
    header = ("policy", "fitness", *archive.names)
    folder.write_table("archive.csv", [dict(zip(header, row, strict=True)) for row in columns])

    figure = Figure(figsize=(6, 4.6), layout="constrained")
    draw_archive(figure, archive)
    with replacing(folder.path / "archive.png") as picture:
        figure.savefig(picture, format="png", dpi=150)
