"""Cache downloads by their checksum, in a directory on the controller that any number of forks may share."""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from ..common.checksums import checksum_of, verified
from ..common.errors import InputError
from ..common.files import absolute, read, write_whole
from .download import ServerDownError


class CacheError(InputError):
    """The cache directory cannot be written."""


class Cache:
    def __init__(self, directory: str | None, warn: Callable[[str], None] | None = None) -> None:
        """With `warn`, a default directory that cannot be written causes a warning instead of an error."""
        home = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
        self.directory = absolute(directory or os.path.join(home, "slipway.k8s"))
        self._warn = None if directory else warn

    def get(self, checksum: str) -> bytes | None:
        """Return the content with this checksum, or None if it is missing or damaged."""
        with contextlib.suppress(InputError):
            return verified(read(str(self._path(checksum))), checksum, "")
        return None

    def fetch(self, checksum: str, produce: Callable[[], bytes], source: str) -> bytes:
        """Return the content from the cache, or else from `produce`, which must verify it.

        If several forks need it from one source, one fetches it. The rest wait, and fail too if the server is down.
        """
        if (data := self.get(checksum)) is not None:
            return data
        with self._fetch_lock(f"{checksum} {source}"):
            if (data := self.get(checksum)) is None:
                data = produce()
                self.put(checksum, data)
        return data

    def put(self, checksum: str, data: bytes) -> None:
        with self._handling_write_errors():
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_whole(self._path(checksum), data)

    def describe_miss(self, checksum: str) -> str:
        path = self._path(checksum)
        problem = (
            f"Its copy {path} is damaged" if os.path.exists(path) else f"The cache {self.directory} does not have it"
        )
        return f"{problem}: run the playbook `lock` where it can be fetched, and bring the cache here"

    def _path(self, checksum: str) -> Path:
        return self.directory / checksum.replace(":", "-")

    @contextlib.contextmanager
    def _fetch_lock(self, key: str) -> Iterator[None]:
        """Hold a file lock, and pass a failure on to the forks that are waiting for that lock.

        The failure is written into the file after that is unlinked, so a fork that comes later does not see it.
        """
        path = self.directory / f".{self._path(checksum_of(os.fsencode(key))).name}.lock"
        with contextlib.ExitStack() as stack:
            file: IO[bytes] = io.BytesIO()
            with self._handling_write_errors():
                self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
                file = stack.enter_context(path.open("a+b"))
                fcntl.flock(file, fcntl.LOCK_EX)
            file.seek(0)
            if failure := file.read():
                raise ServerDownError(os.fsdecode(failure))
            try:
                yield
            except ServerDownError as error:
                failure = os.fsencode(str(error))
                raise
            finally:
                with contextlib.suppress(OSError):
                    path.unlink(missing_ok=True)
                    file.write(failure)

    @contextlib.contextmanager
    def _handling_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            problem = f"the cache {self.directory} cannot be written: {error.strerror}"
            message = f"{problem}; name another directory as `cache`, or `bootstrap_cache` for the roles"
            if self._warn is None:
                raise CacheError(message) from None
            self._warn(message)
