"""The kinds of override. On the fast path."""

from canaries.kinds.exclusion import Exclusion
from canaries.kinds.guidance import Guidance
from canaries.kinds.kind import Kind
from canaries.kinds.model_change import ModelChange

EXCLUDE, MODEL, GUIDANCE = Exclusion(), ModelChange(), Guidance()
KINDS: dict[str, Kind] = {kind.name: kind for kind in (EXCLUDE, MODEL, GUIDANCE)}
ADJUSTMENTS = {name: kind for name, kind in KINDS.items() if kind is not EXCLUDE}
