import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import InputError
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.helm.files import pack, read_chart, unpack
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.helm.rendered import load_rendered
from support.helm import write_chart


def test_an_archive_gives_its_files_back_unless_it_is_cut_short():
    files = {"Chart.yaml": b"name: a", f"templates/{'é' * 120}.yaml": bytes(range(256)) * 50, "z": b"last"}
    archive = pack(files)
    assert unpack(archive, "a.tgz") == files
    for length in range(0, len(archive), 97):
        try:
            assert unpack(archive[:length], "a.tgz") == files
        except InputError as error:
            assert "cut short" in str(error)


@pytest.mark.parametrize(("target", "message"), [("..", "a directory that contains it"), ("gone", "a broken link")])
def test_a_bad_link_is_named(tmp_path, target, message):
    write_chart(tmp_path, {"templates/a.yaml": ""})
    (tmp_path / "templates/link").symlink_to(target)
    with pytest.raises(InputError, match=f"templates/link: .*{message}"):
        read_chart(str(tmp_path))


def test_objects_of_a_stored_manifest_know_their_template():
    body = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}\n"
    text = f"{body}---\n# Source: shop/templates/empty.yaml\n# nothing\n---\n# Source: shop/templates/a.yaml\n{body}"
    sources = [each.source for each in load_rendered(text, "release shop", pytest.fail)]
    assert sources == ["release shop", "chart shop/templates/a.yaml"]
