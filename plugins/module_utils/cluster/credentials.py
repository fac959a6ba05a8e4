"""Fetch a task's credential once for all of its threads, and renew it when it expires or is refused."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from ..common.errors import InputError, TransientError
from ..common.files import read
from ..common.retry import retry
from ..manifests.decode import decode
from .errors import Cause, ClusterError
from .tls import KeyPair

_TOKEN_FILE_LIFETIME = 60
# Seconds between the attempts to fetch one credential.
_PAUSES = (0.1, 0.5)
# A plugin that took this long to fail was probably waiting for the user, so it is not run again at once.
_SLOW_FAILURE = 30
# Seconds for which all requests share one failure, so that a thousand objects do not each run the plugin.
_FAILURE_LIFETIME = 2


class Credential(NamedTuple):
    authorization: str | None = None
    key_pair: KeyPair | None = None
    expires: float = math.inf


class CredentialSource(NamedTuple):
    fetch: Callable[[], Credential]
    # Is told of a credential that the server has refused, so that `fetch` does not give it from a cache again.
    forget: Callable[[Credential], None] = lambda _refused: None


def bearer(token: str, origin: str) -> str:
    token = token.strip()
    # The HTTP library would refuse such a header with an error that quotes it.
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"{origin}: the token is empty, or has a line break or a character that is not ASCII")
    return f"Bearer {token}"


def from_token_file(path: str) -> Credential:
    return Credential(bearer(decode(read(path), path), path), expires=time.time() + _TOKEN_FILE_LIFETIME)


class Credentials:
    def __init__(self, source: CredentialSource) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._current: Credential | None = None
        self._unproven_renewal: Credential | None = None
        self._failure = ""
        self._next_fetch = -math.inf

    def get(self) -> Credential:
        with self._lock:
            if self._current is None or self._current.expires <= time.time():
                self._current = self._fetch_or_fail()
            return self._current

    def renew(self, refused: Credential) -> bool:
        """Return whether there is another credential to try after a 401. Many 401s for one cause one renewal."""
        with self._lock:
            if self._current is refused and refused is not self._unproven_renewal:
                self._source.forget(refused)
                self._current = self._unproven_renewal = self._fetch_or_fail()
            return self._current != refused

    def note_answer(self, credential: Credential, *, is_refused: bool) -> None:
        if is_refused:
            self._source.forget(credential)
        elif credential is self._unproven_renewal:
            self._unproven_renewal = None

    def _fetch_or_fail(self) -> Credential:
        """Fetch a credential. A failure is transient if the source has worked before in this task, and else final."""
        has_worked = self._current is not None
        if time.time() >= self._next_fetch:
            try:
                credential = self._fetch_with_retries()
            except TransientError as error:
                self._failure = str(error)
                self._next_fetch = time.time() + _FAILURE_LIFETIME if has_worked else math.inf
            else:
                # With a clock that runs ahead every credential looks expired. Use it until it is refused.
                return credential._replace(expires=math.inf) if credential.expires <= time.time() else credential
        raise ClusterError(Cause.UNREACHABLE if has_worked else Cause.UNAUTHENTICATED, self._failure)

    def _fetch_with_retries(self) -> Credential:
        pauses = iter(_PAUSES)

        def fetch() -> Credential:
            try:
                return self._source.fetch()
            except InputError as error:
                failure = TransientError(str(error))
                failure.retry_after = next(pauses, math.inf)
                raise failure from None

        return retry(fetch, timeout=_SLOW_FAILURE)
