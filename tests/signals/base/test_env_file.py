import pytest

from signals.base.env_file import read_env_file
from signals.base.refusal import Refusal


@pytest.fixture
def env_file(user_home):
    (user_home / ".interverse").mkdir()
    return user_home / ".interverse/.env"


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("https://a.example  # behind nginx", "https://a.example"),
        ('"a # b"  # and a comment with a "quote"', "a # b"),
        ("'a\\b'# close", "a\\b"),
        ('"a\\"b"', 'a"b'),
        ("pass#word", "pass#word"),
        (" # none", ""),
        ("it's", "it's"),
    ],
)
def test_a_comment_after_a_value_is_dropped(env_file, written, value):
    env_file.write_text(f"\ufeffOur settings\r\n  export interverse_url ={written}\r\n")
    assert read_env_file(ignored := []) == {"INTERVERSE_URL": value}
    assert ignored == [1]


@pytest.mark.parametrize(
    "line", ['INTERVERSE_TOKEN="hunter2', "INTERVERSE_TOKEN: hunter2", "set INTERVERSE_TOKEN=hunter2", "h\0unter2"]
)
def test_a_setting_that_cannot_be_read_is_refused_without_being_quoted(env_file, line):
    env_file.write_text(f"# ours\n{line}\n")
    with pytest.raises(Refusal, match=r"Line 2 of .*\.env") as refusal:
        read_env_file()
    assert "unter2" not in str(refusal.value)
