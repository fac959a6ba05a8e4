import pytest

HEAD = "apiVersion: example.org/v1\nkind: Sample\nmetadata: {name: a}\nspec:\n"


@pytest.mark.parametrize(
    ("text", "value"),
    [
        *((text, text) for text in ("=", "<<", "12:30", "52:54:00:11:22:33", "2024-01-02", "2024-01-02T03:04:05Z")),
        *(("0644", 420), ("0o644", 420), ("08", 8), ("1e3", 1000), ("0x1F", 31), ("1_000", 1000), ("1.10", 1.1)),
        *(("y", True), ("N", False), ("off", False), ("~", None), ('"y"', "y"), ("!!str 1", "1")),
    ],
)
def test_a_scalar_means_what_it_means_to_kubectl(read, text, value):
    found = read(f"{HEAD}  key: {text}")[0]["spec"]["key"]
    assert (found, type(found)) == (value, type(value))


def test_keys_become_text(read):
    assert list(read(HEAD + "  {on: a, 1: b, 1.50: c, 1e99: d}")[0]["spec"]) == ["true", "1", "1.5", ".inf"]


def test_a_vault_value_is_refused_rather_than_sent_encrypted(refusal):
    assert refusal(f"{HEAD}  key: !vault |\n    $ANSIBLE_VAULT;1.1;AES256\n").startswith("in:5: !vault values are not")
