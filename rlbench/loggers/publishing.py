"""Text that is made to be published, without what would tell of the machine or its user."""

import re
from pathlib import Path

# A run may have been made on another machine, so the usual places of any user's home count too.
_USUAL_HOMES = r"/(?:home|Users)/[\w.@-]+"
_LOGIN_IN_ADDRESS = re.compile(r"(?<=://)[^/\s]+@")


def publishable(text: str) -> str:
    """Return the text with `~` for each home folder, and without the login of any URL."""
    own_home = str(Path.home()).rstrip("/")
    homes = f"{re.escape(own_home)}|{_USUAL_HOMES}" if own_home else _USUAL_HOMES
    text = re.sub(rf"(?<![\w.~-])(?:{homes})(?![\w-])", "~", text)
    return _LOGIN_IN_ADDRESS.sub("", text)
