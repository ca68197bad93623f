import pytest

from evidence.roles import assign, renamed, role_name, with_renames


@pytest.mark.parametrize(
    "given, name",
    [("Dead code", "role:dead-code"), ("role:reuse", "role:reuse"), ("fd-safety", "fd-safety"), ("", ""), ("<b>", "")],
)
def test_a_person_may_leave_out_the_prefix(given, name):
    assert role_name(given) == name


def test_renames_are_followed_to_their_end():
    roles = {"role:duplication": "reuse", "role:reuse": "role:dry"}
    assert assign("Explore", "Duplication review", roles=roles).reviewer == "role:dry"
    assert renamed("role:quality", roles) == "role:quality"


def test_a_circle_of_renames_ends():
    assert renamed("role:a", {"role:a": "b", "role:b": "a"}) == "role:b"


def test_a_rename_that_was_taken_back_does_not_swap_the_two_names():
    roles = with_renames({"role:a": "role:b", "dry": "a"}, {"role:b": "role:a"})
    assert [renamed(name, roles) for name in ("role:a", "role:b")] == ["role:a", "role:a"]
    assert roles["dry"] == "a"
