"""The report on many hosts, each of which writes it from a process of its own."""

import errno
import json
from pathlib import Path
from unittest.mock import Mock

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.common.errors import SlipwayError
from ansible_collections.slipway.k8s.plugins.module_utils.results.report import host_entry, report_head
from ansible_collections.slipway.k8s.plugins.plugin_utils import report_files, shared_state
from ansible_collections.slipway.k8s.plugins.plugin_utils.report_files import write_report

HEAD = report_head("bootstrap", check_mode=True)
HOSTS = [f"host{number}" for number in range(6)]


@pytest.fixture(autouse=True)
def ansibles_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(shared_state.constants, "DEFAULT_LOCAL_TMP", str(tmp_path))


def begin(path, host):
    write_report(path, HEAD, {"host": host, **host_entry()}, HOSTS)


def finish(path, host):
    write_report(path, HEAD, {"host": host, **host_entry("failed", f"{host} is done")}, HOSTS)


def test_the_report_is_whole_after_every_host_and_laid_out_as_any_json(tmp_path):
    path = tmp_path / "report.json"
    begin(path, HOSTS[0])
    for done, host in enumerate(reversed(HOSTS), 1):
        finish(path, host)
        report = json.loads(path.read_text())
        assert [each["status"] for each in report["hosts"]] == ["unfinished"] * (6 - done) + ["failed"] * done
    assert path.read_text() == json.dumps(report, indent=2) + "\n"

    begin(path, HOSTS[0])
    assert [each["status"] for each in json.loads(path.read_text())["hosts"]] == ["unfinished"] + ["failed"] * 5


@pytest.mark.parametrize("suffix", [".json", ".md"])
def test_each_hosts_result_is_formatted_once_and_only_the_first_to_begin_writes(tmp_path, monkeypatch, suffix):
    form, write = report_files.FORMATS[suffix], Mock(wraps=report_files.write_whole)
    part = Mock(wraps=form.part)
    monkeypatch.setitem(report_files.FORMATS, suffix, form._replace(part=part))
    monkeypatch.setattr(report_files, "write_whole", write)
    for step in (begin, finish):
        for host in HOSTS:
            step(tmp_path / f"report{suffix}", host)
    assert [each.args[1]["host"] for each in part.call_args_list if each.args[1]["status"] == "failed"] == HOSTS
    assert write.call_count == 1 + len(HOSTS)


@pytest.mark.parametrize(
    ("full", "place"), [("out", "the report .*"), ("slipway-", "Ansible's temporary directory .*")]
)
def test_a_full_disk_is_named_on_every_host(tmp_path, monkeypatch, full, place):
    path, write_bytes = tmp_path / "out" / "report.json", Path.write_bytes
    begin(path, HOSTS[0])
    earlier = path.read_text()

    def write_half(file, data):
        if not file.parent.name.startswith(full):
            return write_bytes(file, data)
        write_bytes(file, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_half)
    for host in HOSTS:
        with pytest.raises(SlipwayError, match=f"^{place} cannot be written: No space left on device$"):
            finish(path, host)
    assert path.read_text() == earlier
