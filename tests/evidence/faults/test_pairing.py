from hypothesis import given
from hypothesis import strategies as st

from evidence.faults import pair_findings
from evidence.reports import Finding

TOTAL = Finding(1, "Total ignores the discount", "A-1", "cart.py", 4)
ROUNDING = Finding(2, "Rounding differs between two paths", "A-2", "cart.py", 40)


def test_reworded_and_reordered_findings_keep_their_partners():
    new = [Finding(2, "Two code paths round differently"), Finding(1, "The discount is left out of the total")]
    assert pair_findings([TOTAL, ROUNDING], new) == [1, 0]


def test_an_id_and_a_line_together_pair_any_wording():
    assert pair_findings([TOTAL], [Finding(0, "Coupons have no effect", "A-1", "src/cart.py", 4)]) == [0]


def test_a_finding_whose_line_moved_is_the_same():
    assert pair_findings([TOTAL], [Finding(1, TOTAL.title, "", "cart.py", 400)]) == [0]


def test_another_finding_does_not_inherit_a_reused_id_or_line():
    assert pair_findings([TOTAL], [Finding(1, "The token is logged", "A-1", "auth.py", 9)]) == [None]
    assert pair_findings([TOTAL], [Finding(1, "The token is logged", "", "cart.py", 4)]) == [None]


_FINDINGS = st.lists(st.builds(Finding, st.none(), st.sampled_from(["lost write", "write lost", "slow read", ""])))


@given(_FINDINGS, _FINDINGS)
def test_no_old_finding_is_given_twice_and_unchanged_ones_stay_in_place(old, new):
    given_out = [index for index in pair_findings(old, new) if index is not None]
    assert len(given_out) == len(set(given_out))
    assert pair_findings(old, old) == list(range(len(old)))
