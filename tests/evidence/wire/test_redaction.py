import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidence.wire.redaction import clean_text

SECRET = "Ab1" * 14


@pytest.mark.parametrize(
    "text",
    [
        f"sk-ant-{SECRET}",
        f"sk-{SECRET}",
        f"ghp_{SECRET}",
        f"github_pat_{SECRET}",
        f"Authorization: Bearer {SECRET}",
        f'API_KEY = "{SECRET}"',
        f"password: '{SECRET}'",
        f"postgres://app:{SECRET}@db/shop",
        f"ivt_{SECRET}",
        f"gh\x00p_{SECRET}",
        f"{'x ' * 45}ghp_{SECRET}",
    ],
)
def test_a_secret_is_redacted_even_where_the_cut_would_split_it(text):
    assert "Ab1" not in clean_text(text, 100)


@pytest.mark.parametrize(
    "text",
    [
        "Missing auth src/api/v2/handlers/users.py:42",
        "The password is compared with ==",
        "Token refresh races in auth_middleware.py:12",
    ],
)
def test_talk_of_secrets_is_left_alone(text):
    assert clean_text(text, 100) == text


@given(st.text(st.characters(codec=None)), st.integers(1, 80))
def test_any_text_becomes_one_printable_line_within_its_limit(text, limit):
    cleaned = clean_text(text, limit)
    assert cleaned.isprintable() and len(cleaned) <= limit
