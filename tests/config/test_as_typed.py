"""Files as editors save them, and text as people type it."""

from pathlib import Path

import pytest

from rlbench.config import overrides
from rlbench.config.compose import compose
from rlbench.config.files import Folders
from rlbench.errors import InputError

LOOKS_LIKE_A_NUMBER = ["2026_12_26", "0.10", "1e3", "007", "-0"]


def preset(content, name="cma_cartpole.yaml"):
    Path("conf/preset").mkdir(parents=True)
    Path("conf/preset", name).write_bytes(content)
    return compose(["env=cartpole"]).settings


@pytest.mark.parametrize("text", LOOKS_LIKE_A_NUMBER)
def test_a_path_or_label_stays_as_typed(text):
    keys = ["run_dir", "study", "env.name"]
    settings = compose(["env=cartpole", *(f"{key}={text}" for key in keys)]).settings
    assert (settings.run_dir, settings.study, settings.env.name) == (text, text, text)
    swept = overrides.parse(overrides.sweep_values(f"study={text},b", Folders()))
    assert [override.value for override in swept] == [text, "b"]
    assert overrides.parse([f"logger.tags=[a,{text}]"])[0].value == ["a", text]
    settings = preset(f"output_dir: {text}\nenv: {{name: {text}}}\n".encode())
    assert (settings.output_dir, settings.env.name) == (text, text)


@pytest.mark.parametrize("suffix", [".yml", ".YAML", ".yaml.txt"])
def test_a_misnamed_file_is_refused_with_the_name_that_it_needs(suffix):
    with pytest.raises(InputError, match=r"rename .* to cma_cartpole\.yaml"):
        preset(b"algo: {sigma: 0.2}", f"cma_cartpole{suffix}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_windows_reads_as_a_clean_one(encoding):
    assert preset("# größe\r\nalgo:\r\n  sigma: 0.2\r\n".encode(encoding)).algo.sigma == 0.2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("algo:\n  sigma:\u00a00.2\n".encode(), "no-break space"),
        ("algo:\n  sigma\u00a0: 0.2\n".encode(), "no-break space"),
        ("algo:\n\u00a0\u00a0sigma: 0.2\n".encode(), "no-break space"),
        ("algo:\n  sigma: 0.2  # größe\n".encode("cp1252"), "not text in UTF-8"),
        (b"algo:\n  double_episodes_at: [0,05]\n", "decimal comma"),
    ],
)
def test_what_cannot_be_read_is_named_by_file_line_and_cause(content, cause):
    with pytest.raises(InputError, match=rf"cma_cartpole\.yaml, line 2: .*{cause}"):
        preset(content)
