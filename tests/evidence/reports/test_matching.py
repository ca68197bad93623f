import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.reports import Finding, convergence, matching, same_finding, with_convergence


def at(title, file="", line=None, agreed=None):
    return Finding(1, title, "", file, line, agreed)


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        (at("SQL injection", "src/db.py", 14), at("Query built from input", "db.py", 14), True),
        (at("Cursor leaks", "db.py", 14), at("The cursor is never closed", "db.py", 16), True),
        (at("Cursor leaks", "db.py", 14), at("Typo in a comment", "db.py", 16), False),
        (at("Missing null check", "a/db.py", 14), at("Missing null check", "b/db.py", 14), False),
        (at("Missing null check", "db.py", 14), at("Missing null check", "db.py", 400), False),
        (at("Cache writes are not atomic"), at("cache write not atomic", "cache.py", 3), True),
        (at("Missing test for login"), at("Missing test for export"), False),
        (at("Cursor leaks", "db.py"), at("Typo in db.py", "db.py"), False),
        (at(""), at(""), False),
    ],
)
def test_findings_match_by_file_line_and_title(a, b, same):
    assert same_finding(a, b) is same_finding(b, a) is same


def test_convergence_counts_distinct_agents():
    leak = at("Cursor leaks", "db.py", 14)
    assert convergence([("a", leak), ("A", leak), ("b", leak), ("c", at("Typo"))]) == [2, 2, 2, 1]
    assert convergence([]) == []


def test_a_big_review_is_not_compared_pair_by_pair(monkeypatch):
    review = [(agent, at(f"Missing check of w{n} x{n}", "a.py", n * 10 + 1)) for agent in "abc" for n in range(1000)]
    compared = []
    monkeypatch.setattr(matching, "same_finding", lambda a, b: compared.append(1) or same_finding(a, b))
    assert convergence(review) == [3] * 3000
    assert len(compared) < 60 * len(review)


def test_many_agents_can_agree():
    assert convergence([(f"agent{n}", at("Cursor leaks", "db.py", 14)) for n in range(40)]) == [40] * 40


_FINDINGS = st.builds(
    at, st.sampled_from(["lost write", "slow read", "write lost twice"]), st.sampled_from(["", "a.py"])
)


@given(st.lists(st.tuples(st.sampled_from("abc"), _FINDINGS), max_size=20))
def test_convergence_agrees_with_comparing_every_pair(review):
    wanted = [len({agent for agent, other in review if same_finding(finding, other)}) for _, finding in review]
    assert convergence(review) == wanted


def test_own_findings_take_the_convergence_of_their_best_match():
    own = [at("Agent count is hardcoded to 35 and the glob also finds references"), at("Typo in help")]
    merged = [at("Agent names are stale", agreed=1), at("Hardcoded agent count breaks with references", agreed=3)]
    assert [finding.convergence for finding in with_convergence(own, merged)] == [3, None]
