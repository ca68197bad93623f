import time

import pytest

from evidence.models import Review, Run
from tests.support.history import run_records

CHECK, OTHER = {"job": "check"}, {"job": "other"}


@pytest.mark.parametrize(
    ("runs", "reviews"),
    [
        pytest.param([("a", 0, {}), ("b", 5, {}), ("a", 100, {}), ("b", 101, {})], [1, 1, 2, 2], id="second round"),
        pytest.param([("a", 0, {}), ("a", 1, {}), ("a", 2, {})], [1, 1, 1], id="one agent three times at once"),
        pytest.param(
            [
                ("a", 10 * n, {"description": focus, "ended_at": None})
                for n, focus in enumerate(("Bugs", "Style", "Tests"))
            ],
            [1, 1, 1],
            id="at once, with no known ends",
        ),
        pytest.param([("a", 0, {}), ("v", 60, CHECK), ("v", 200, CHECK)], [1, 1, 1], id="checks follow finders"),
        pytest.param([("v", 0, CHECK), ("a", 60, {})], [None, 1], id="a check of nothing"),
        pytest.param(
            [("w", 0, OTHER), ("a", 60, {}), ("b", 120, {}), ("w", 180, OTHER), ("a", 240, {})],
            [None, 1, 1, None, 2],
            id="implementers are no part",
        ),
        pytest.param([("a", 0, {}), ("b", 1900, {})], [1, 2], id="after a pause"),
        pytest.param([("a", 0, {"branch": "x"}), ("b", 60, {"branch": "y"})], [1, 2], id="another branch"),
        pytest.param([("a", 0, {"folder": "x"}), ("b", 10, {"folder": "y"})], [1, 1], id="a worktree each"),
    ],
)
def test_runs_that_looked_at_one_change_are_one_review(history, runs, reviews):
    now = time.time()
    for agent, start, told in runs:
        history.store(run_records("s", agent, [], at=now + start, **{"job": "review"} | told))
    numbers = {pk: n for n, pk in enumerate(Review.objects.order_by("started_at").values_list("pk", flat=True), 1)}
    assert [numbers.get(run.review_id) for run in Run.objects.order_by("started_at")] == reviews
    assert len(numbers) == max(filter(None, reviews))


def test_a_review_keeps_its_id_when_an_earlier_run_joins_it_and_says_what_it_was_of(history):
    now = time.time()
    history.store(run_records("s", "fd-b", [1], at=now + 5))
    first = Review.objects.get()
    history.store(run_records("s", "fd-a", [1], at=now, branch="cart", folder="web", description="Review the cart"))
    review = Review.objects.get()
    assert (review.pk, review.branch, review.folder, review.description) == (first.pk, "cart", "web", "Review the cart")
    assert (review.ended_at - review.started_at).seconds == 35
