"""The optional `.env` in the home folder."""

import re
from io import StringIO

from dotenv.parser import parse_stream

from signals.base.fastjson import decode
from signals.base.files import read_bytes
from signals.base.home import home_path
from signals.base.refusal import Refusal

_OUR_NAME = re.compile(r"(?:(?:export|set|setenv)\s+|\$env:)?(?:INTERVERSE_|DATABASE_URL\b)", re.IGNORECASE)


def read_env_file(ignored_lines: list[int] | None = None) -> dict[str, str]:
    """Refuses a file in which a setting cannot be read: to take it as not set would send records elsewhere.

    The numbers of other lines that set nothing are added to `ignored_lines`. No line is quoted: it may hold a secret.
    """
    path, values = home_path(".env"), {}
    try:
        text = decode(read_bytes(path))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except OSError as error:
        raise Refusal(f"{path} cannot be read: {error}") from None
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        for name, value, _, is_damaged in parse_stream(StringIO(line)):
            if name and name.isidentifier() and value is not None and "\0" not in line:
                values[name.upper()] = value
            elif "\0" in line or _OUR_NAME.match(line):
                raise Refusal(f"Line {number} of {path} cannot be read: write NAME=value in UTF-8, and close quotes.")
            elif (name or is_damaged) and ignored_lines is not None:
                ignored_lines.append(number)
    return values
