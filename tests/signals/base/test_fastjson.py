import json

from hypothesis import given
from hypothesis import strategies as st

from signals.base import fastjson

SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=12)


@given(VALUES)
def test_it_agrees_with_the_standard_module(value):
    assert json.loads(fastjson.dumps(value)) == value == fastjson.loads(json.dumps(value, indent=1).encode())


@given(st.binary() | st.text('{}[]",:1e-\\untrue '))
def test_anything_else_is_a_value_error(data):
    try:
        value = fastjson.loads(data)
    except ValueError:
        return
    assert fastjson.dumps(value).isascii()
