import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.feedback import Feedback
from ansible_collections.slipway.k8s.plugins.module_utils.inputs import download
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.prepared import prepare_input
from ansible_collections.slipway.k8s.plugins.module_utils.options.apply import check_apply
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.envelope import decode_envelope, encode_envelope
from ansible_collections.slipway.k8s.plugins.module_utils.tasks.loading import empty_files, load_input

MANIFEST = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"


@pytest.fixture
def found(tmp_path):
    def load(**given):
        options = check_apply(given)
        prepare_input(
            options, Feedback(), directories=lambda _kind: [str(tmp_path)], decrypt=None, render=lambda _: b""
        )
        options = decode_envelope(encode_envelope(options))
        load_input(options, print)
        return empty_files(options)

    return load


@pytest.mark.parametrize("remote_src", [False, True])
@pytest.mark.parametrize("pattern", ["", "*.yaml", "b.yaml"])
def test_an_empty_file_is_found_however_it_is_named(found, tmp_path, pattern, remote_src):
    (tmp_path / "a.yaml").write_text(MANIFEST)
    (tmp_path / "b.yaml").touch()
    assert found(src=str(tmp_path / pattern), remote_src=remote_src) == [str(tmp_path / "b.yaml")]


@pytest.mark.parametrize("option", ["src", "template"])
@pytest.mark.parametrize(
    "data", [b"", b"null\n", b"null\n---\nnull\n", b"\n", b" \r\n", b"\xef\xbb\xbf", "\r\n".encode("utf-16")]
)
def test_white_space_nulls_and_byte_order_marks_are_no_content(found, tmp_path, option, data):
    (tmp_path / "a.yaml").write_bytes(data)
    assert found(**{option: "a.yaml"}) == [str(tmp_path / "a.yaml")]


def test_an_empty_download_is_named_without_its_query(found, monkeypatch):
    monkeypatch.setattr(download, "download", lambda *_arguments, **_options: b"")
    assert found(src="http://127.0.0.1/a.yaml?token=secret") == ["http://127.0.0.1/a.yaml"]


def test_input_that_is_empty_on_purpose_is_fine(found, tmp_path):
    (tmp_path / "a.yaml").write_text("# Moved to another bundle.\n")
    (tmp_path / "b.j2").write_text("{% if false %}" + MANIFEST + "{% endif %}")
    assert found(src="a.yaml", template="b.j2", definition="") == []
    assert found(state="absent", bundle="shop") == []
