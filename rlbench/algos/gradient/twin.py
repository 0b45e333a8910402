"""A compiled twin gives a learner's gradients without autograd, from formulas of its own.

The learner's torch losses are the algorithm, and a test holds its twin equal to them. The twin
records a digest of the source that it was tested against. Once a loss is overridden, patched or
edited, the digest differs, and the loss itself runs.
"""

import ast
import functools
import hashlib
import inspect
import textwrap
from types import CodeType, FunctionType
from typing import Any, ClassVar


class Twin:
    """The base of the twins. Its constructor takes the learner."""

    STANDS_FOR: ClassVar[tuple[str, ...]]  # the learner's methods, or dotted paths to its parts'
    TESTED: ClassVar[tuple[str, ...]]  # the values of `digest` with which the test passes

    def __init__(self, learner: Any) -> None:
        self.learner = learner

    @classmethod
    def digest(cls, learner: Any) -> str:
        """Return a digest of those methods, and of what they call in their own modules."""
        functions = [_look_up(learner, path) for path in cls.STANDS_FOR]
        for function in functions:  # The list grows meanwhile.
            functions += [helper for helper in _helpers(function) if helper not in functions]
        bodies = [_body(f.__code__) if isinstance(f, FunctionType) else "" for f in functions]
        return hashlib.sha256("\0".join(bodies).encode()).hexdigest()[:12]


def _look_up(learner: Any, path: str) -> Any:
    *parts, name = path.split(".")
    found = inspect.getattr_static(functools.reduce(getattr, parts, learner), name)
    return found.fget if isinstance(found, property) else found


def _helpers(function: Any) -> list[FunctionType]:
    """Return the functions that one names and that are defined in the same module."""
    if not isinstance(function, FunctionType):
        return []
    named = [function.__globals__.get(name) for name in sorted(names_in(function.__code__))]
    return [f for f in named if isinstance(f, FunctionType) and f.__module__ == function.__module__]


def names_in(code: CodeType) -> set[str]:
    """Return the globals and attributes that a function names, in its inner functions too."""
    inner = [names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType)]
    return set(code.co_names).union(*inner)


@functools.cache
def _body(code: CodeType) -> str:
    """Return a function's statements without docstring, comments or layout."""
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
    except (OSError, SyntaxError):  # It has no source, or is a lambda within a longer statement.
        return ""
    if not isinstance(definition, ast.FunctionDef):
        return ""
    statements = definition.body[1:] if ast.get_docstring(definition) else definition.body
    return "\n".join(map(ast.unparse, statements))
