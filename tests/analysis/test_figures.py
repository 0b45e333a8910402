"""What the figures show, how they can be restyled, and the letters of their texts."""

import argparse
import io
import warnings
from pathlib import Path

import matplotlib.colors
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.text import Text

from rlbench.algos.archive import Archive
from rlbench.analysis.options import Options
from rlbench.analysis.report import report
from rlbench.cli import report as command
from rlbench.media import heat_map, lettering, pictures
from tests.forged import table

TEX = r"_P ($\le 5$) \ $\bad{"
JAPANESE = "振り子"


def colours_of(figures, label):
    """In every figure: of the lines with its label, and of the marks in the rows with its name."""
    found = {}
    for name, figure in figures.items():
        for axes in figure.axes:
            rows = [text.split(", n=")[0] for text in map(axes.format_ydata, axes.get_yticks())]
            for line in axes.lines:
                row = round(np.mean(line.get_ydata())) if name in ("scores", "aggregates") else None
                if (line.get_label() if row is None else rows[row]) == label:
                    found.setdefault(name, set()).add(matplotlib.colors.to_hex(line.get_color()))
    return found


def test_figures_hide_nothing_and_keep_one_scale_and_one_colour(forge):
    forge.group("a", "cma", [*range(14), -500], [(10, 1, -1), (20, 2, 0)], untrained=0, sigma=1)
    forge.group("a", "cma", [9], sigma=2)
    forge.group("b", "cma", [1, 2], [(10, 1, 0)], sigma=1)
    forge.group("b", "cma", [0], [(10**6, 1, 0)], sigma=2)
    figures = report("runs", videos=0, normalise={"a": (0, 1), "b": (0, 1)}).figures
    for name in ("curves_steps", "curves_seconds"):
        figure = figures[name]
        assert figure.axes[0].get_ylim()[0] < -501
        [legend] = figure.legends
        assert not any(legend.get_window_extent().overlaps(axes.bbox) for axes in figure.axes)
        assert len({axes.get_xscale() == "linear" for axes in figure.axes}) == 1
    assert figures["curves_steps"].axes[1].get_xscale() == "log"
    assert figures["curves_steps"].axes[0].get_xlim()[0] <= 0
    assert figures["scores"].axes[0].get_xlim()[0] < -500
    first, second = (colours_of(figures, f"cma (sigma={sigma})") for sigma in (1, 2))
    assert first == dict.fromkeys(figures, {"#0072b2"})  # noqa: RUF024
    assert second == dict.fromkeys(figures, {"#e69f00"})  # noqa: RUF024


def test_looks_can_be_chosen_and_figures_restyled(forge):
    for env in "ab":
        forge.group(env, "cma", [3], sigma=1, population=8)
        forge.group(env, "cma", [2], sigma=2, population=9)
        forge.group(env, "ppo", [1])
    second = "cma (population=9, sigma=2)"
    written = report(
        "runs",
        labels={"cma": "CMA-ES", second: "Wide", "b": "Task B"},
        order=["b", "ppo", "Wide"],
        colours={"ppo": "black"},
        size=(5, 2),
        xscale="log",
        yscale="log",
        normalise={"a": (0, 1), "Task B": (0, 1)},
        videos=0,
    )
    listed = table("scores", "environment", "algorithm")
    names = ["ppo", "Wide", "CMA-ES (population=8, sigma=1)"]
    assert listed == [[env, name] for env in ("Task B", "a") for name in names]
    assert [name for [name] in table("aggregates", "algorithm")[:3]] == names
    assert set.union(*colours_of(written.figures, "ppo").values()) == {"#000000"}
    figure = written.figures["curves_steps"]
    assert figure.get_size_inches().tolist() == [5, 2]
    assert (figure.axes[0].get_xscale(), figure.axes[0].get_yscale()) == ("log", "log")

    pdf, untouched = Path("runs/report/curves_steps.pdf"), Path("runs/report/profiles.csv")
    before, page = pdf.read_bytes(), written.path.read_text(encoding="utf-8")
    stamp = untouched.stat().st_mtime_ns
    figure.axes[0].set_title("Restyled")
    written.save()
    assert pdf.read_bytes() != before
    assert written.path.read_text(encoding="utf-8") != page
    assert untouched.stat().st_mtime_ns == stamp
    figure.savefig("own.pdf")
    assert b"/Type3" not in Path("own.pdf").read_bytes()


def test_the_same_runs_give_the_same_bytes(forge):
    forge.group("a", "cma", [1, 2])
    first, second = (report("runs", out=out, videos=0).path.parent for out in "ab")
    for path in filter(Path.is_file, first.rglob("*")):
        assert path.read_bytes() == (second / path.relative_to(first)).read_bytes()


def test_each_flag_is_a_keyword():
    variant = "cma (population=9, sigma=2)"
    flags = ["--label=cma=CMA-ES", f"--label={variant}=Wide", f"--order=b, ppo,{variant}"]
    flags += ["--colour=ppo=black", "--size=5,2", "--xscale=log", "--yscale=log", "--videos=0"]
    flags += ["--normalise=a=-1, 1", "--target=a=5", "--at-steps=1e4", "--at-seconds=a=9"]
    command.declare(parser := argparse.ArgumentParser())
    assert command._options(parser.parse_args(["runs", *flags])) == Options.of(
        labels={"cma": "CMA-ES", variant: "Wide"},
        order=["b", "ppo", variant],
        colours={"ppo": "black"},
        size=(5, 2),
        xscale="log",
        yscale="log",
        videos=0,
        normalise={"a": (-1, 1)},
        targets={"a": 5},
        at_steps=1e4,
        at_seconds={"a": 9},
    )


@pytest.fixture
def japanese_font(monkeypatch):
    """A font with these letters, as if it had been installed after Matplotlib listed the fonts."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((0, 700))
    pen.lineTo((700, 0))
    pen.closePath()
    builder = FontBuilder(1000, isTTF=True)
    builder.setupGlyphOrder([".notdef", "letter"])
    builder.setupCharacterMap({ord(letter): "letter" for letter in JAPANESE})
    builder.setupGlyf(dict.fromkeys([".notdef", "letter"], pen.glyph()))
    builder.setupHorizontalMetrics(dict.fromkeys([".notdef", "letter"], (800, 0)))
    builder.setupHorizontalHeader(ascent=800, descent=-200)
    builder.setupNameTable({"familyName": "Wedges", "styleName": "Regular", "psName": "Wedges"})
    builder.setupOS2(sTypoAscender=800, sTypoDescender=-200)
    builder.setupPost()
    builder.save("wedges.ttf")

    manager = font_manager.fontManager
    shipped = [font for font in manager.ttflist if matplotlib.get_data_path() in font.fname]
    monkeypatch.setattr(manager, "ttflist", shipped)
    monkeypatch.setattr(
        font_manager, "findSystemFonts", lambda: [str(Path("wedges.ttf").resolve())]
    )
    lettering._add_new_fonts.cache_clear()
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message="Glyph .* missing")
        yield
    lettering._add_new_fonts.cache_clear()


def test_labels_stay_text_in_every_figure_and_get_a_font(forge, japanese_font):
    for env in "ab":
        forge.group(env, "cma", [1])
    labels = {"a": TEX, "b": JAPANESE, "cma": f"{TEX} {JAPANESE}"}
    written = report("runs", videos=0, labels=labels, normalise=dict.fromkeys("ab", (0, 1)))
    for name, figure in written.figures.items():
        assert f"{labels['cma']}, n=1" in [text.get_text() for text in figure.findobj(Text)]
        assert b"Wedges" in Path(f"runs/report/{name}.pdf").read_bytes()
    assert {axes.get_title() for axes in written.figures["curves_steps"].axes} == {TEX, JAPANESE}


def test_names_stay_text_in_a_runs_pictures(japanese_font):
    name = f"{TEX} {JAPANESE}"
    fields = dict.fromkeys(Archive._fields) | {"names": (name, name), "shape": (2, 2)}
    fields |= {"cells": np.array([[0, 1]]), "fitness": np.ones(1), "ranges": np.array([[0, 1]] * 2)}
    archive = Figure()
    heat_map.draw_archive(archive, Archive(**fields))
    curve = pictures._curve([{"steps": 1, "eval/return_mean": 0}], name, "training")
    for figure in (archive, curve):
        figure.savefig(pdf := io.BytesIO(), format="pdf")
        assert b"Wedges" in pdf.getvalue()
