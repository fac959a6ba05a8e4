"""Share the credentials of exec plugins between the worker processes of one playbook run, in memory only.

Ansible forks a worker for each task. A cloud's plugin takes half a second, which each of them would spend again. So the
controller maps some anonymous memory before its first fork, and the workers keep their credentials there for a minute.

A credential lies in the slot that its key selects, behind a checksum of the key and the credential. So another key's
credential counts as absent, and so does one whose writer was killed halfway.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import mmap
import os
import tempfile
import time
from collections.abc import Callable, Iterator

from .credentials import Credential
from .tls import KeyPair

MAX_AGE_SECONDS = 60
# The system provides a page only when it is first used.
_SLOTS, _SLOT_BYTES = 1024, 32 * 1024
_HEAD_BYTES = hashlib.sha256().digest_size + 4
_POLL_SECONDS = 0.02


class SharedCredentials:
    def __init__(self) -> None:
        self._memory: mmap.mmap | None = None

    def enable(self) -> None:
        """Map the memory. Only the processes that are forked after this call can share it."""
        with contextlib.suppress(OSError):
            # This file stays empty. The kernel releases a lock on it when the holder is killed.
            with tempfile.TemporaryFile() as file:
                self._locks = os.dup(file.fileno())
            self._memory = mmap.mmap(-1, _SLOTS * _SLOT_BYTES)

    def get(self, key: bytes, fetch: Callable[[], Credential], *, timeout: float) -> Credential:
        """Return the credential that any worker has stored under this key, or else fetch and store one."""
        if self._memory is None:
            return fetch()
        if found := self._read(key):
            return found
        with self._first_to_fetch(key, timeout):
            if found := self._read(key):
                return found
            credential = fetch()
            self._write(key, _encode(credential))
        return credential

    def forget(self, key: bytes, refused: Credential) -> None:
        """Erase a credential that the server has refused, unless another one has replaced it since."""
        stored = self._read(key)
        if stored and (stored.authorization, stored.key_pair) == refused[:2]:
            self._write(key, b"")

    def forget_all(self) -> None:
        """Erase every credential, since a changed login may be behind any key."""
        for start in range(0, _SLOTS * _SLOT_BYTES, _SLOT_BYTES):
            if self._memory is not None and any(self._memory[start : start + 4]):
                self._memory[start : start + _SLOT_BYTES] = bytes(_SLOT_BYTES)

    @contextlib.contextmanager
    def _first_to_fetch(self, key: bytes, timeout: float) -> Iterator[None]:
        """Hold the key's lock for the block. If another worker has it, wait for that one, and then do without.

        So when a plugin fails, the workers that have waited for it try side by side, and not one after another.
        """
        deadline, has_waited = time.monotonic() + timeout, False
        while not self._try_lock(key, fcntl.LOCK_EX) and time.monotonic() < deadline:
            has_waited = True
            time.sleep(_POLL_SECONDS)
        if has_waited:
            self._try_lock(key, fcntl.LOCK_UN)
        try:
            yield
        finally:
            self._try_lock(key, fcntl.LOCK_UN)

    def _try_lock(self, key: bytes, operation: int) -> bool:
        """Return False only if another process has the lock. A file system that has no locks never makes us wait."""
        try:
            fcntl.lockf(
                self._locks, operation if operation == fcntl.LOCK_UN else operation | fcntl.LOCK_NB, 1, _offset(key)
            )
        except OSError as error:
            return not isinstance(error, (BlockingIOError, PermissionError))
        return True

    def _read(self, key: bytes) -> Credential | None:
        if self._memory is None:
            return None
        start = _offset(key)
        slot = self._memory[start : start + _SLOT_BYTES]
        payload = slot[_HEAD_BYTES:][: int.from_bytes(slot[:4], "big")]
        return _decode(payload) if payload and slot[:_HEAD_BYTES] == _head(key, payload) else None

    def _write(self, key: bytes, payload: bytes) -> None:
        if self._memory is not None and _HEAD_BYTES + len(payload) <= _SLOT_BYTES:
            start = _offset(key)
            self._memory[start : start + _SLOT_BYTES] = (_head(key, payload) + payload).ljust(_SLOT_BYTES, b"\0")


def _offset(key: bytes) -> int:
    return int.from_bytes(hashlib.sha256(key).digest(), "big") % _SLOTS * _SLOT_BYTES


def _head(key: bytes, payload: bytes) -> bytes:
    return len(payload).to_bytes(4, "big") + hashlib.sha256(hashlib.sha256(key).digest() + payload).digest()


def _encode(credential: Credential) -> bytes:
    pem = [each.decode() for each in credential.key_pair or ()]
    return json.dumps([time.time(), credential.expires, credential.authorization, pem]).encode()


def _decode(payload: bytes) -> Credential | None:
    """Return the credential, unless it has expired or has been stored for too long."""
    stored_at, expires, authorization, pem = json.loads(payload)
    if not stored_at <= time.time() < min(expires, stored_at + MAX_AGE_SECONDS):
        return None
    return Credential(authorization, KeyPair(*(each.encode() for each in pem)) if pem else None, expires)


shared_credentials = SharedCredentials()
