import pytest

from evidence.reports import Finding
from evidence.reports.reading import read_passage

CODE = "def charge(card):\n    return secret(card)"


def indented(prefix):
    return "\n".join(prefix + line for line in CODE.splitlines())


def test_a_passage_gives_a_plain_title_its_place_and_its_explanation():
    finding = read_passage("### 2. [P1] **Lost write**\n**File:** `src/a.py:3`\n\nIt is **overwritten**.")
    assert finding == Finding(1, "Lost write", "", "src/a.py", 3)
    assert finding.detail.endswith("It is overwritten.")


@pytest.mark.parametrize(
    "block",
    [
        f"\n```python\n{CODE}\n```",
        f"\n~~~\n{CODE}",
        f"\n{indented('    ')}",
        indented("    "),
        indented("> "),
        f"<pre><code>\n{CODE}\n</code></pre>",
        "\n    - a = secret(1)\n    + a = 2",
    ],
)
def test_no_block_of_code_reaches_the_detail(block):
    assert read_passage(f"### Lost write\nIt is overwritten.\n{block}").detail == "It is overwritten."


def test_code_that_is_indented_less_than_its_fence_is_still_code():
    assert read_passage(f"1. Lost write\n   ```\n{CODE}\n   ```\n   Lock it.").detail == "Lock it."


@pytest.mark.parametrize("indent", ["", "  ", "    "])
def test_a_list_in_a_detail_is_kept(indent):
    detail = read_passage(f"### Lost write\nTwo ways:\n\n{indent}- on retry\n{indent}- on `save()` (rare)").detail
    assert "on retry" in detail
    assert "on `save()` (rare)" in detail
