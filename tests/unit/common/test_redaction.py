import base64
import json
import random
from urllib.parse import quote, quote_plus

import pytest
import yaml

from ansible_collections.slipway.k8s.plugins.module_utils.common.redaction import MASK, redact

WRITERS = (
    json.dumps,
    lambda text: json.dumps(json.dumps(text)),
    lambda text: quote(text, safe=""),
    quote_plus,
    lambda text: yaml.safe_dump(text, width=12, allow_unicode=True, default_style="'"),
)


def test_a_value_is_found_however_it_is_escaped_or_folded():
    chance = random.Random(1)
    for _round in range(300):
        value = (
            "".join(f"QQ{chance.choice([*' &<>/%:#.-+*?([é😀', chr(39), chr(34), chr(92)])}" for _word in range(5))
            + "QQ"
        )
        for write in WRITERS:
            assert "QQ" not in redact(f"before {write(value)} after", [value]), write(value)


def test_other_punctuation_is_another_value():
    assert redact("shop/admin shop-admin", ["shop-admin"]) == f"shop/admin {MASK}"


@pytest.mark.parametrize("seed", range(20))
def test_base64_is_masked_as_a_whole_wherever_the_value_lies_in_it(seed):
    chance = random.Random(seed)
    before, value, after = ("".join(chance.choices("abcXYZ019:é", k=chance.randint(low, 9))) for low in (0, 6, 0))
    encoded = base64.b64encode((before + value + after).encode()).decode()
    if seed % 2:
        encoded = base64.b64encode(json.dumps({"auth": encoded}).encode()).decode()
    assert redact(f"auth: {'/login'[: seed % 6]}{encoded}, unchanged", [value]) == "auth: ********, unchanged"


def test_a_value_is_masked_where_yaml_has_escaped_it():
    value = "Hunter2\N{GRINNING FACE}caf\xe9"
    assert redact(yaml.safe_dump(value), [value]) == '"********"\n'
