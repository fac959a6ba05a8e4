import gzip
import hashlib
import itertools
import json
import os
import re
import zlib
from pathlib import Path

import pytest
import yaml
from integration.input.web import Web, answer

from ansible_collections.slipway.k8s.plugins.module_utils.inputs.cache import Cache
from ansible_collections.slipway.k8s.plugins.module_utils.inputs.download import ServerDownError
from sandbox import eventually
from support.engine import actions, in_background
from support.objects import config_map, encoded
from support.paths import ROOT

MANIFEST = json.dumps(config_map("fetched")).encode()
CREATED = {"fetched": "created"}

pytestmark = pytest.mark.versions


@pytest.fixture
def web():
    with Web() as web:
        yield web


@pytest.fixture
def refusal(engine, proxy):
    def message(src, **options):
        result = engine.apply(config_map("beside"), src=src, fails=True, **{"retry_timeout": 3600, **options})
        assert proxy.requests == []
        return result["msg"]

    return message


@pytest.mark.parametrize("algorithm", ["sha256", "sha512"])
def test_the_checksum_is_that_of_the_content_however_it_travels(engine, web, algorithm):
    url = web.serve("/a", answer(gzip.compress(MANIFEST), headers={"Content-Encoding": "gzip"}))
    checksum = f"{algorithm}:{hashlib.new(algorithm, MANIFEST).hexdigest().upper()}"
    assert actions(engine.apply(src={"url": url, "checksum": checksum})) == CREATED


def test_a_wrong_checksum_is_refused_with_the_actual_one(refusal, web):
    url = web.serve("/a", answer(MANIFEST))
    message = refusal({"url": url, "checksum": "sha256:" + "0" * 64})
    assert message.startswith(f"{url}: the checksum is sha256:{hashlib.sha256(MANIFEST).hexdigest()}, not")


@pytest.mark.parametrize("checksum", ["", "md5:" + "0" * 32, "sha256:abc"])
def test_a_malformed_checksum_is_not_taken_for_none(refusal, web, checksum):
    assert "the checksum must be" in refusal({"url": web.serve("/a", answer(MANIFEST)), "checksum": checksum})


def test_transient_failures_and_a_cut_transfer_are_retried(engine, web):
    cut = answer([MANIFEST[:10]], headers={"Content-Length": len(MANIFEST)})
    url = web.serve("/a", answer(status=503), answer(status=429), cut, answer(MANIFEST))
    assert actions(engine.apply(src=url)) == CREATED
    assert len(web.requests) == 4


def test_a_compressed_reply_that_is_cut_between_two_documents_is_retried(engine, web):
    packer, headers = zlib.compressobj(wbits=31), {"Content-Encoding": "gzip"}
    first = packer.compress(json.dumps(config_map("first")).encode() + b"\n---\n") + packer.flush(zlib.Z_SYNC_FLUSH)
    whole = first + packer.compress(MANIFEST) + packer.flush()
    url = web.serve("/a", answer([first], headers=headers), answer([whole], headers=headers))
    assert actions(engine.apply(src=url)) == {"first": "created", **CREATED}


def test_those_who_wait_for_one_download_share_its_failure(tmp_path):
    calls, checksum = [], "sha256:" + "0" * 64

    def produce():
        calls.append(1)
        # Until all have opened the file that they take turns on.
        eventually(lambda: sum(str(tmp_path) in os.path.realpath(each) for each in Path("/dev/fd").iterdir()) >= 3)
        raise ServerDownError("it is down")

    runs = [in_background(Cache(str(tmp_path)).fetch, checksum, produce, "source") for _ in range(3)]

    assert ([str(run.exception()) for run in runs], len(calls)) == (["it is down"] * 3, 1)
    assert Cache(str(tmp_path)).fetch(checksum, lambda: b"back", "source") == b"back"


def test_a_server_that_asks_for_more_time_than_is_left_is_not_asked_again(refusal, web):
    assert "HTTP 429" in refusal(web.serve("/a", answer(status=429, headers={"Retry-After": 7200})))
    assert len(web.requests) == 1


def test_a_missing_page_is_not_retried(refusal, web):
    assert refusal(f"{web.url}/gone?token=s3cret") == f"{web.url}/gone: HTTP 404 Not Found"
    assert len(web.requests) == 1


def test_a_silent_server_times_out(refusal, web):
    url = web.serve("/a", answer(iter(web.closing.wait, True)))
    assert "timed out" in refusal(url, request_timeout=0.1, retry_timeout=0)


def test_a_server_that_drips_for_ever_times_out(refusal, web):
    url = web.serve("/a", answer(b"#" * 100 for _ in iter(lambda: web.closing.wait(0.005), True)))
    message = refusal(url, request_timeout=0.1, retry_timeout=0)
    # On a busy machine the gap between two drips can be the first to run out.
    assert "too slow" in message or "timed out" in message


@pytest.mark.parametrize(
    "make",
    [
        lambda: answer(itertools.repeat(b"#" * 2**20)),
        lambda: answer([], headers={"Content-Length": 2**40}),
        lambda: answer(gzip.compress(b"#" * 65 * 2**20, 1), headers={"Content-Encoding": "gzip"}),
    ],
    ids=["endless", "announced", "compressed"],
)
def test_a_download_stops_at_the_size_limit(refusal, web, make):
    assert "larger than the limit of 64 MiB" in refusal(web.serve("/a", make()))


def test_a_urls_own_password_goes_to_its_host_alone_and_is_not_shown(engine, web):
    with Web() as mirror:
        web.serve("/a", answer(status=302, headers={"Location": "/b"}))
        web.serve("/b", answer(status=302, headers={"Location": mirror.serve("/c", answer(MANIFEST))}))
        result = engine.apply(src=web.url.replace("://", "://me:s3cret@") + "/a?token=s3cret")
    sent = [(target, headers["Authorization"]) for target, headers in web.requests + mirror.requests]
    basic = f"Basic {encoded('me:s3cret')}"
    assert sent == [("/a?token=s3cret", basic), ("/b", basic), ("/c", None)]
    assert result["objects"][0]["source"] == f"{web.url}/a:1"


def test_the_clusters_authority_is_not_trusted_for_downloads(refusal, cluster):
    with Web(cluster.ca) as secure:
        assert "add its CA to SSL_CERT_FILE" in refusal(secure.serve("/a", answer(MANIFEST)))


def test_a_redirect_may_not_lose_tls_or_go_in_circles(refusal, web, cluster, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(cluster.ca_file))
    circle = web.serve("/a", answer(status=302, headers={"Location": "/a"}))
    with Web(cluster.ca) as secure:
        assert "less secure" in refusal(secure.serve("/a", answer(status=302, headers={"Location": circle})))
    assert web.requests == []
    assert "more than 10 redirects" in refusal(circle)


@pytest.mark.parametrize("url", ["http://", "http://127.0.0.1:port/a", "http://[127.0.0.1/a"])
def test_a_malformed_url_is_refused(refusal, url):
    assert "not a valid URL" in refusal(url)


def test_the_example_of_the_manual(playbook, web, namespace, live):
    [example] = re.findall(r"```yaml\n(- name: Apply a pinned.*?)```", (ROOT / "docs/input.md").read_text(), re.S)
    tasks = yaml.safe_load(re.sub(r"https://\S+", web.serve("/a", answer(MANIFEST)), example))
    defaults = {"slipway.k8s.apply": {"namespace": namespace}}
    playbook.run(tasks, vars={"operator_digest": hashlib.sha256(MANIFEST).hexdigest()}, module_defaults=defaults)
    assert live(config_map("fetched"))
