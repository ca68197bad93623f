import sys
import zlib
from unittest import mock

from hypothesis import given
from hypothesis import strategies as st

from signals.base.files import checksum


@given(st.text())
def test_the_checksum_is_crc_32_whether_or_not_binascii_is_loaded(text):
    expected = f"{zlib.crc32(text.encode()):08x}"
    assert checksum(text) == expected
    with mock.patch.dict(sys.modules):
        del sys.modules["binascii"]
        assert checksum(text) == expected
