import json
import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.faults import _Likeness, group_faults, pair_findings
from evidence.reports import Finding
from tests.support.paths import shared


def at(title, file="", line=None, severity=1, detail=""):
    return Finding(severity, title, "", file, line, detail=detail)


INJECTION = at("SQL injection in the search query", "db.py", 14, severity=0)
ORDER = "`zip(ids, rows.values())` pairs each id with the wrong row, since `get_many` keeps no order"


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (at("SQL injection", "src/db.py", 14), at("Query built from input", "db.py", 14)),
        (at("Cursor leaks", "db.py", 14), at("The cursor is never closed", "db.py", 16)),
        (at("Cache writes are not atomic"), at("cache write not atomic", "cache.py", 3)),
        (at("`loadUser` may return None and crash"), at("Null dereference after load_user")),
        (at(ORDER), at("The order of get_many is not that of the ids, so zip mismatches them")),
        (
            at("Wrong data", detail=ORDER),
            at("Ordering", detail="zip assumes that get_many returns rows in the order of ids"),
        ),
        (
            at("`toRow` is duplicated", "read.go", 4, detail="Also in write.go:75"),
            at("Copy of `toRow`", "write.go", 75),
        ),
    ],
)
def test_one_fault_in_other_words(a, b):
    assert group_faults([("one", a), ("another", b)]) == [1, 1]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (INJECTION, at("Trailing whitespace", "db.py", 14, severity=3)),
        (INJECTION, at("Rename the search query variable", "db.py", 14, severity=3)),
        (INJECTION, at("The cursor is never closed", "db.py", 14, severity=0)),
        (at("Missing null check", "a/db.py", 14), at("Missing null check", "b/db.py", 14)),
        (at("Missing null check", "db.py", 14), at("Missing null check", "db.py", 400)),
        (at("Missing test for login"), at("Missing test for export")),
        (at("Cursor leaks", "db.py"), at("Typo in db.py", "db.py")),
        (at(""), at("")),
    ],
)
def test_two_faults_however_near(a, b):
    assert group_faults([("one", a), ("another", b)]) == [1, 2]


def test_a_reviewer_that_says_it_twice_made_it_once():
    again = at("The search query is open to SQL injection", "db.py", 15)
    assert group_faults([("one", INJECTION), ("one", again)]) == [1, 1]


def test_a_reviewer_that_makes_one_complaint_of_two_places_made_two():
    assert group_faults([("one", at("Unchecked error", "a.go", line)) for line in (10, 20)]) == [1, 2]


def test_a_broad_finding_does_not_join_another_reviewers_two():
    review = [
        ("one", at("`toRow` is duplicated in the reader")),
        ("one", at("`limitPack` is duplicated in the writer")),
        ("another", at("`toRow` and `limitPack` are duplicated")),
    ]
    first, second, broad = group_faults(review)
    assert first != second
    assert broad in (first, second)


def test_many_reviewers_can_agree():
    assert group_faults([(f"agent{n}", at("Cursor leaks", "db.py", 14)) for n in range(60)]) == [1] * 60


def test_a_big_review_is_not_compared_pair_by_pair(monkeypatch):
    review = [(agent, at(f"Unchecked w{n}a in x{n}b", "a.py", n * 40 + 1)) for agent in "abc" for n in range(200)]
    compared, between = [], _Likeness.between
    monkeypatch.setattr(_Likeness, "between", lambda *pair: compared.append(1) or between(*pair))
    assert group_faults(review) == list(range(1, 201)) * 3
    assert len(compared) < 20 * len(review)


_FINDINGS = st.builds(
    at,
    st.lists(st.sampled_from(["lost", "write", "slow", "read", "loadUser", "leak", "the"]), max_size=4).map(" ".join),
    st.sampled_from(["", "a.py", "b.py"]),
    st.sampled_from([None, 1, 9, 90]),
    st.sampled_from([None, 0, 3]),
)


@given(st.lists(st.tuples(st.sampled_from("abc"), _FINDINGS), max_size=40, unique=True), st.randoms())
def test_faults_do_not_depend_on_the_order_of_arrival(review, chance):
    def faults(findings):
        numbers = group_faults(findings)
        assert list(dict.fromkeys(numbers)) == list(range(1, len(set(numbers)) + 1))
        return {frozenset(made for made, n in zip(findings, numbers, strict=True) if n == number) for number in numbers}

    assert faults(review) == faults(chance.sample(review, len(review)))


def test_real_reviews_of_one_bug_are_grouped_and_lone_ones_kept():
    right, tried, chance = Counter(), Counter(), random.Random(0)
    for line in shared("data", "reviewers", "changes.jsonl").read_text().strip().split("\n") * 6:
        panel = chance.sample(sorted(json.loads(line)["reviews"].items()), 4)
        made = [(name, finding) for name, findings in panel for finding in findings]
        faults = group_faults([(name, at(finding["text"], severity=None)) for name, finding in made])
        finders = Counter(fault for fault, _ in {(fault, name) for fault, (name, _) in zip(faults, made, strict=True)})
        counts = [finders[fault] for fault in faults]
        for (name, finding), count in zip(made, counts, strict=True):
            is_shared = any(peer != name and set(other["bugs"]) & set(finding["bugs"]) for peer, other in made)
            tried[is_shared] += bool(finding["bugs"])
            right[is_shared] += bool(finding["bugs"]) and (count > 1) == is_shared
    assert min(right[kind] / tried[kind] for kind in (True, False)) > 0.85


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


_READINGS = st.lists(st.builds(Finding, st.none(), st.sampled_from(["lost write", "write lost", "slow read", ""])))


@given(_READINGS, _READINGS)
def test_no_old_finding_is_given_twice_and_unchanged_ones_stay_in_place(old, new):
    given_out = [index for index in pair_findings(old, new) if index is not None]
    assert len(given_out) == len(set(given_out))
    assert pair_findings(old, old) == list(range(len(old)))
