"""Reading a YAML file as its writer meant it, or saying why that cannot be done."""

import copy
import functools
import io
import itertools
import re
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rlbench.errors import InputError
from rlbench.system import textfile
from rlbench.usercode.arguments import MAX_VALUES

# Paths and labels, which stay as they were typed even if they look like numbers.
TEXT_KEYS = (
    *("run_dir", "output_dir", "study", "preset", "algo.name", "env.name"),
    *("algo.config_file", "algo.demonstration", "model.init_from", "model.pretrained"),
    *("logger.project", "logger.entity"),
)
_ODD = "[\u00a0\u2000-\u200b\u202f\u3000]"  # spaces that pages and word processors leave
_ODD_SPACE = re.compile(rf"^[ -]*(?:{_ODD}|[\w./+-]+(?:{_ODD}+:|: *{_ODD}))", re.MULTILINE)


def read_yaml(path: str | Path) -> dict[str, Any]:
    """Return a file's mapping, by OmegaConf's rules: 1e-4 is a number, and no key comes twice."""
    content = textfile.read_bytes(path)
    try:
        return copy.deepcopy(_parse(content, str(path)))
    except InputError:
        raise
    except yaml.reader.ReaderError as error:
        line = content.count(b"\n", 0, error.position) + 1
        raise InputError(
            f"{path}, line {line}: not text in UTF-8 ({error.reason}). Save it as UTF-8."
        ) from None
    except (yaml.YAMLError, OmegaConfBaseException, RecursionError, ValueError) as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None


@functools.lru_cache(maxsize=64)
def _parse(content: bytes, path: str) -> dict[str, Any]:
    text = yaml.reader.Reader(content).buffer
    if odd := _ODD_SPACE.search(text):
        line = text.count("\n", 0, odd.start()) + 1
        raise InputError(
            f"{path}, line {line}: has a no-break space or the like, which YAML does not take "
            "for a space. Type a plain one there."
        )
    root = yaml.compose(content, yaml.SafeLoader)
    if root is None or root.tag.endswith(":null"):
        return {}
    if not isinstance(root, yaml.MappingNode):
        raise InputError(f"{path}: must hold `key: value` lines.")
    _check_values(root, path)
    data: Any = OmegaConf.to_container(OmegaConf.load(io.BytesIO(content)))
    _keep_text(root, data, ("", f"{Path(path).parent.name}."))  # an option's keys lack their group
    return dict(data)


def _check_values(root: yaml.Node, path: str) -> None:
    pending = [root]
    for _ in range(MAX_VALUES):  # counted before any alias is expanded
        if isinstance(node := pending.pop(), yaml.MappingNode):
            pending += [value for _, value in node.value]
        elif isinstance(node, yaml.SequenceNode):
            pending += node.value
            for before, item in itertools.pairwise(node.value):
                plain = isinstance(item, yaml.ScalarNode) and not item.style
                touching = item.start_mark.index == before.end_mark.index + 1
                if plain and touching and re.fullmatch(r"0\d+", item.value):
                    raise InputError(
                        f"{path}, line {item.start_mark.line + 1}: ',{item.value}' looks like a "
                        "decimal comma, which would part two values. Write numbers as 0.05."
                    )
        if not pending:
            return
    raise InputError(f"{path}: holds more than the limit of {MAX_VALUES:,} values.")


def _keep_text(node: yaml.MappingNode, data: Any, prefixes: tuple[str, ...]) -> None:
    for key_node, value in node.value:
        key = str(key_node.value)
        if isinstance(value, yaml.MappingNode) and isinstance(data.get(key), dict):
            _keep_text(value, data[key], tuple(f"{prefix}{key}." for prefix in prefixes))
        elif type(data.get(key)) in (int, float) and any(p + key in TEXT_KEYS for p in prefixes):
            data[key] = value.value
