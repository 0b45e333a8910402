"""Filling the HTML templates of this package. All text is escaped, so a user's stays text."""

import base64
import functools
from pathlib import Path
from typing import Any

import jinja2


def render(name: str, **values: Any) -> str:
    """Return the page that a template makes of these values. Templates extend `base.html`."""
    return _environment().get_template(name).render(**values)


def data_url(kind: str, content: bytes) -> str:
    """Return an address that holds a file of some MIME type, so that a page needs no other."""
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


@functools.cache
def _environment() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
