"""A saved render has a chart's passwords, so one that is damaged is neither used nor quoted."""

import base64
import gzip
import hashlib

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.formats.render import (
    DamagedRenderError,
    RenderStatus,
    SavedRender,
    decode,
    encode,
)

RENDER = SavedRender("0" * 64, RenderStatus.DEPLOYED, "shop", "shop", {}, "", [], [], [])
NOT_TEXT = gzip.compress(b'{"password": "\xff"}', mtime=0)


def secret_data(**changed):
    return {**encode(RENDER, "part")[0], **{key: base64.b64encode(value).decode() for key, value in changed.items()}}


def test_an_intact_render_is_read():
    assert decode(secret_data(), {}, "The render") == RENDER


@pytest.mark.parametrize(
    ("changed", "parts", "cause"),
    [
        ({"format": b"one"}, {}, "it has no valid format version"),
        ({}, {"part-2": None}, "its part part-2 is missing"),
        ({"sha256": b"0" * 64}, {}, "its content does not match its checksum"),
        ({"digest": b"short"}, {}, "it has no valid status and digest"),
        (
            {"render": NOT_TEXT, "sha256": hashlib.sha256(NOT_TEXT).hexdigest().encode()},
            {},
            "its content cannot be read",
        ),
    ],
)
def test_a_damaged_render_is_refused(changed, parts, cause):
    with pytest.raises(DamagedRenderError, match=f"^The render is damaged: {cause}"):
        decode(secret_data(**changed), parts, "The render")


def test_a_later_format_does_not_count_as_damage_that_a_refresh_may_overwrite():
    with pytest.raises(SlipwayError, match="has format 2") as raised:
        decode(secret_data(format=b"2"), {}, "The render")
    assert not isinstance(raised.value, DamagedRenderError)
