"""Reads JSON as models write it: perhaps in a code fence, with comments, a comma too many or a bare backslash."""

import json
import re
from typing import Any

# A string is matched first, and kept, so that nothing inside one is taken for a slip.
_SLIP = re.compile(r'("(?:[^"\\]|\\.)*+"?)|^```\w*|//[^\n]*|,(?=\s*+[}\]])', re.M | re.S)
_STRAY_BACKSLASH = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_DECODER = json.JSONDecoder(strict=False)


def load_json(text: str, *, alone: bool = True) -> Any:
    """Unless the value must stand `alone`, words may follow it. Raises ValueError, with the place of the fault."""
    mended = _SLIP.sub(r"\1", _STRAY_BACKSLASH.sub(lambda match: match[1] or "\\\\", text))
    try:
        return _DECODER.decode(mended) if alone else _DECODER.raw_decode(mended)[0]
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not valid JSON ({error.msg}, line {error.lineno})") from None
    except RecursionError:
        raise ValueError("its JSON is nested too deeply") from None
