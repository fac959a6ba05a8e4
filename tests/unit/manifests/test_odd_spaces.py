import pytest

HEADER = "apiVersion: example.org/v1\nkind: Widget\nmetadata: {name: a}\n"


@pytest.mark.parametrize("space", ["\xa0", "\u2003", "\u202f", "\u3000"])
@pytest.mark.parametrize(
    "line", ["__size: 1", "  _size: 1", "  size:_1", "  -_size: 1", "  - _size: 1", "  - size:_1", "  -_a", "  __- a"]
)
def test_a_special_space_in_place_of_a_plain_one_is_refused(refusal, line, space):
    assert refusal(f"{HEADER}spec:\n{line.replace('_', space)}\n").startswith("in:5: YAML reads a no-break space")


@pytest.mark.parametrize("text", ["Note:_a", "_a", "\n  - 10_km", "\n  - _a", "|\n  __a: b", '\n  "_a": b', "a # _b"])
def test_text_may_have_special_spaces(read, text):
    assert read(f"{HEADER}spec: {text}\n".replace("_", "\xa0"))
