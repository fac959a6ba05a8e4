"""The store of credentials, between processes that are really forked."""

import mmap
import multiprocessing
import os
import signal
import time
from unittest.mock import Mock

import pytest

from ansible_collections.slipway.k8s.plugins.module_utils.cluster import shared_credentials as module
from ansible_collections.slipway.k8s.plugins.module_utils.cluster.credentials import Credential
from ansible_collections.slipway.k8s.plugins.module_utils.cluster.tls import KeyPair

FORK = multiprocessing.get_context("fork")
OLD, NEW = Credential("Bearer old"), Credential("Bearer new")
pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


@pytest.fixture
def store():
    store = module.SharedCredentials()
    store.enable()
    return store


def get(store, fetched, key=b"key"):
    return store.get(key, lambda: fetched, timeout=600)


@pytest.mark.parametrize("credential", [OLD, Credential(None, KeyPair(b"certificate", b"key"), 4e9)])
def test_a_fork_gets_what_another_has_fetched_and_the_file_of_locks_stays_empty(store, credential):
    fork = FORK.Process(target=get, args=(store, credential))
    fork.start()
    fork.join()
    assert get(store, NEW) == credential
    assert os.fstat(store._locks).st_size == 0


def test_keys_that_share_a_slot_never_get_each_others_credential(store, monkeypatch):
    monkeypatch.setattr(module, "_SLOTS", 1)
    assert [get(store, OLD, b"a"), get(store, NEW, b"b"), get(store, OLD, b"b")] == [OLD, NEW, NEW]


@pytest.mark.parametrize(
    ("expires", "later", "is_reused"), [(4e9, 1059, True), (4e9, 1060, False), (1010, 1010, False), (4e9, 999, False)]
)
def test_a_credential_is_reused_for_a_minute_unless_it_expires(store, monkeypatch, expires, later, is_reused):
    clock = Mock(wraps=time, **{"time.return_value": 1000})
    monkeypatch.setattr(module, "time", clock)
    get(store, OLD._replace(expires=expires))
    clock.time.return_value = later
    assert (get(store, NEW) != NEW) == is_reused


def test_a_refusal_drops_only_the_credential_that_was_refused(store):
    get(store, NEW)
    store.forget(b"key", OLD)
    assert get(store, OLD) == NEW
    store.forget(b"key", NEW)
    assert get(store, OLD) == OLD


def test_a_fork_that_is_killed_while_it_fetches_holds_up_no_other(store):
    is_fetching = FORK.Event()
    fork = FORK.Process(target=lambda: store.get(b"key", lambda: is_fetching.set() or signal.pause(), timeout=600))
    fork.start()
    is_fetching.wait()
    assert not store._try_lock(b"key", module.fcntl.LOCK_EX)
    fork.kill()
    assert get(store, NEW) == NEW
    fork.join()


def test_a_half_written_credential_counts_as_absent(store):
    get(store, OLD)
    store._memory[store._memory.find(b"old", 0)] = ord("x")
    assert get(store, NEW) == NEW


def test_a_credential_that_is_too_large_is_used_but_not_shared(store):
    large = Credential("x" * 40_000)
    assert [get(store, large), get(store, NEW)] == [large, NEW]


def test_without_shared_memory_each_task_fetches(monkeypatch):
    monkeypatch.setattr(mmap, "mmap", Mock(side_effect=OSError))
    store = module.SharedCredentials()
    store.enable()
    assert [get(store, OLD), get(store, NEW)] == [OLD, NEW]
