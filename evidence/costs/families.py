"""Claude's families of models, by which a dispatch names the model that it wants."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from evidence.costs.rates import Tokens, plain_name

DEAREST_FIRST = ("fable", "opus", "sonnet", "haiku")


def family_of(model: str) -> str:
    words = plain_name(model).split("-")
    return next((family for family in DEAREST_FIRST if family in words), "")


def cheaper_family(usage: Mapping[str, Tokens]) -> str:
    """The next below the one that wrote most of this output. Empty if there is none."""
    main_model = max(usage, key=lambda model: usage[model].get("output_tokens", 0), default="")
    family = family_of(main_model)
    below = DEAREST_FIRST[DEAREST_FIRST.index(family) + 1 :] if family else ()
    return below[0] if below else ""


def newest_of(family: str, models: Iterable[str]) -> str:
    """Empty if none of them is of that family."""
    own = {plain_name(model) for model in models if family_of(model) == family}
    return max(sorted(own), key=lambda name: [int(number) for number in re.findall(r"\d{1,9}", name)], default="")
