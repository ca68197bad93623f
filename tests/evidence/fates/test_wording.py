import random
from collections import defaultdict
from re import _parser

import pytest

from evidence.fates import stances
from evidence.fates.wording import Wording

WORDINGS = {name: value for name, value in vars(stances).items() if isinstance(value, Wording)}


def example(parts, chance):
    """A text made by walking a parsed pattern. It ignores look-arounds, so it may not match."""
    text = ""
    for kind, value in parts:
        match kind.name:
            case "LITERAL":
                text += chr(value)
            case "IN":
                text += example([chance.choice(value)], chance)
            case "BRANCH":
                text += example(chance.choice(value[1]), chance)
            case "MAX_REPEAT":
                text += "".join(example(value[2], chance) for _ in range(value[0] + chance.randrange(2)))
            case "CATEGORY":
                text += {"CATEGORY_WORD": "x", "CATEGORY_DIGIT": "1"}.get(value.name, " ")
    return text


@pytest.mark.parametrize("name", WORDINGS)
def test_the_cues_of_a_pattern_let_all_of_its_matches_through(name):
    chance, cues = random.Random(1), defaultdict(list)
    for cue, pattern in WORDINGS[name].cued:
        cues[pattern].append(cue)
    for pattern, its_cues in cues.items():
        parts = _parser.parse(pattern.pattern)
        matches = list(filter(pattern.search, (example(parts, chance) for _ in range(200))))
        assert matches
        assert [text for text in matches if not any(cue in text for cue in its_cues)] == []
