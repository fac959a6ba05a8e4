"""The list of images to copy to a mirror."""

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.results.rendered import copies_file
from ansible_collections.slipway.k8s.plugins.module_utils.transforms.image_list import Image

DIGEST = "sha256:" + "a" * 64


def test_a_pinned_image_does_not_take_the_tag_of_another():
    images = [Image(f"a.io/db:7{pin}", f"m.io/db:7{pin}") for pin in (f"@{DIGEST}", "")]
    assert copies_file(images).splitlines() == ["a.io/db:7 m.io/db:7", f"a.io/db@{DIGEST} m.io/db@{DIGEST}"]


def test_two_images_may_not_move_to_one_name():
    with pytest.raises(InputError, match=r"moves both a\.io/db:7 and b\.io/db:7"):
        copies_file([Image(f"{host}/db:7", "m.io/db:7") for host in ("a.io", "b.io")])
