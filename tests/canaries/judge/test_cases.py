import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from canaries.judge.cases import MAX_LINE_CHARACTERS, MAX_SESSIONS, answer, parse_case, read_cases
from signals.base.refusal import Refusal
from tests.canaries.judge.simulation import ran


def line(counts=None, **changes):
    case = {"agent": "fd-gone", "baseline": [{"fd-a": ran(1)}] * 20, "canary": [{"fd-a": counts or ran(3)}] * 20}
    return json.dumps(case | changes) + "\n"


def read(data):
    return list(read_cases(io.BufferedReader(io.BytesIO(data))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_cases_saved_on_windows_read_like_clean_ones(encoding):
    text = (line() + "\n" + line()).replace("\n", "\r\n")
    assert read(text.encode(encoding)) == [parse_case(line())] * 2


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("{", "not valid JSON"),
        ("[]", "must be an object"),
        ("[" * 100_000, "nested too deeply"),
        ("9" * 5000, "number that is too long"),
        ("x" * (MAX_LINE_CHARACTERS + 1), "longer than the limit"),
        (line(agent=3), '"agent" must be'),
        (line(kind="rename"), '"kind" must be one of'),
        (line(ran(0, 0, 1, 0, useful=2)), '"useful" cannot be more than "findings"'),
        (line(canary=None), '"canary" must be a list'),
        (line(baseline=[{}] * (MAX_SESSIONS + 1)), "at most 10,000 sessions"),
        (line(baseline=[{}, 4]), "baseline session 2 must be an object"),
        (line([1]), "counts must be an object"),
        (line({"overrides": 1}), "canary session 1, agent 'fd-a': \"dispatches\" must be"),
        (line(ran([1])), '"overrides" must be a whole'),
        (line(ran(1, 2)), '"agent_wrong" cannot be more than "overrides"'),
        (line(ran(0, 0, 1, 2)), '"serious" cannot be more than "findings"'),
        *((line(ran(value)), '"overrides" must be a whole') for value in (-1, 1.5, "1", True, float("nan"), 10**13)),
    ],
    ids=lambda value: value[-30:],
)
def test_a_malformed_line_is_refused_with_its_number_and_cause(bad, cause):
    with pytest.raises(Refusal, match=r"^line 3: ") as refusal:
        read((line() + "\n" + bad).encode())
    assert cause in str(refusal.value)


@pytest.mark.parametrize(("kind", "is_change"), [(None, False), ("exclude", False), (" Change", True), ("model", True)])
def test_the_kind_chooses_the_judge(kind, is_change):
    assert parse_case(line(kind=kind)).is_change is is_change


scalars = st.none() | st.booleans() | st.integers(-1, 3) | st.floats() | st.text(max_size=2) | st.just([])


@given(
    st.sampled_from([*ran(), "verdicts", "readable", "useful", "settled", "sole_serious", "other"]),
    scalars,
    st.sampled_from(["exclude", "change"]),
)
def test_any_value_of_a_count_is_answered_or_refused(key, value, kind):
    try:
        assert answer(parse_case(line(ran(3) | {key: value}, agent="fd-a", kind=kind)), "statistical")["uses"] <= 20
    except Refusal as refusal:
        assert "canary session 1" in str(refusal)


@pytest.mark.parametrize("rule", ["statistical", "threshold"])
def test_a_case_that_ends_undecided_is_inconclusive(rule):
    given_answer = answer(parse_case(line(canary=[{"fd-a": ran(1)}] * 4)), rule)
    assert (given_answer["status"], given_answer["uses"]) == ("inconclusive", 4)


def test_the_command_answers_in_order_without_a_database(sandbox):
    for rule, early in (("statistical", True), ("threshold", False)):
        output = sandbox.run("judge", "--rule", rule, stdin=line() + line(ran(1))).stdout
        harmed, unchanged = map(json.loads, output.splitlines())
        assert (harmed["status"], unchanged["status"]) == ("alert", "passed")
        assert (harmed["uses"] < 20) is early
    assert not list(sandbox.user_home.rglob("*.sqlite*")) + list(sandbox.user_home.rglob("*.db"))


def test_the_command_stops_at_a_malformed_line_and_keeps_earlier_answers(sandbox):
    done = sandbox.run("judge", stdin=line() + "oops\n" + line(), check=False)
    assert (done.returncode, len(done.stdout.splitlines())) == (1, 1)
    assert "line 2: not valid JSON" in done.stderr
