"""Credentials that are fetched once, shared by all threads, and renewed when they expire or are refused."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from ..common.errors import InputError
from ..common.files import read
from ..manifests.decode import decode
from .errors import Cause, ClusterError
from .tls import KeyPair

_TOKEN_FILE_LIFETIME = 60


class Credential(NamedTuple):
    authorization: str | None = None
    key_pair: KeyPair | None = None
    expires: float = math.inf


def bearer(token: str, origin: str) -> str:
    token = token.strip()
    # The HTTP library would refuse such a header with an error that quotes it.
    if not (token and token.isascii() and token.isprintable()):
        raise InputError(f"{origin}: the token is empty, or has a line break or a character that is not ASCII")
    return f"Bearer {token}"


def from_token_file(path: str) -> Credential:
    return Credential(bearer(decode(read(path), path), path), expires=time.time() + _TOKEN_FILE_LIFETIME)


class Credentials:
    def __init__(self, fetch: Callable[[], Credential]) -> None:
        self._fetch = fetch
        self._lock = threading.Lock()
        self._current: Credential | None = None
        self._unproven_renewal: Credential | None = None
        self._failure: str | None = None

    def get(self) -> Credential:
        with self._lock:
            if self._current is None or self._current.expires <= time.time():
                self._current = self._fetch_once()
            return self._current

    def renew(self, refused: Credential) -> bool:
        """After a 401: whether there is another credential to try. Many refusals of one cause one renewal."""
        with self._lock:
            if self._current is refused and refused is not self._unproven_renewal:
                self._current = self._unproven_renewal = self._fetch_once()
            return self._current != refused

    def accepted(self, credential: Credential) -> None:
        if credential is self._unproven_renewal:
            self._unproven_renewal = None

    def _fetch_once(self) -> Credential:
        """A plugin that failed is not run again for each of a thousand objects."""
        if self._failure is None:
            try:
                credential = self._fetch()
            except InputError as error:
                self._failure = str(error)
            else:
                # With a clock that runs ahead every credential looks expired. Use it until it is refused.
                return credential._replace(expires=math.inf) if credential.expires <= time.time() else credential
        raise ClusterError(Cause.UNAUTHENTICATED, self._failure)
