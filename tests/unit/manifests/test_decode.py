import json

import pytest

BODY = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}, "data": {"text": "Grüße 🚢\nzwei\n"}}
YAML = "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    Grüße 🚢\n    zwei\n"
JSON = json.dumps(BODY, indent="\t", ensure_ascii=False) + "\n"
both_formats = pytest.mark.parametrize("text", [YAML, JSON], ids=["yaml", "json"])


@both_formats
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_every_way_to_save_a_file_gives_the_clean_result(read, text, encoding, line_end):
    assert read(text.replace("\n", line_end).encode(encoding)) == [BODY]


@both_formats
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_with_marks_can_be_joined(read, text, encoding):
    assert read(text.encode(encoding) * 3) == [BODY] * 3


@pytest.mark.parametrize("mark", [b"", b"\xef\xbb\xbf"])
def test_a_legacy_encoding_is_refused_with_its_line(refusal, mark):
    assert refusal(mark + YAML.encode("cp1252", "ignore")) == "in:8: not valid UTF-8; save the file as UTF-8"
    assert refusal(mark + b"a:\n\xfc") == "in:2: not valid UTF-8; save the file as UTF-8"
