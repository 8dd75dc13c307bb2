"""Names that users choose, which also become the names of files and folders."""

import reprlib

from .errors import InvalidInput

_LONGEST = 100


def checked_name(name: object) -> str:
    if not (isinstance(name, str) and 0 < len(name) <= _LONGEST and name.isprintable()):
        raise InvalidInput(
            f"a name is 1 to {_LONGEST} printable characters, not {reprlib.repr(name)}"
        )
    if "/" in name or not name.strip(". "):
        raise InvalidInput(f"a name is also a file's, so it cannot be {name!r}")
    return name
