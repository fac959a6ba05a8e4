"""Collect the bytes behind a task's input options. Runs on the controller, or with `remote_src` on the host."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from ..common.errors import InputError
from ..common.feedback import Feedback
from ..common.files import is_vault, read
from ..common.limits import MAX_INPUT_BYTES, LimitError, too_large
from ..common.objects import Json
from ..common.redaction import printable_url
from ..common.text import is_url
from ..manifests.decode import is_blank
from ..manifests.load import Source
from .files import SUFFIXES, TEMPLATE_SUFFIXES, expand, find


class SourceCollector:
    """Collects the sources in order, and a fault for each input that cannot be read."""

    def __init__(
        self,
        directories: Sequence[str],
        decrypt: Callable[[bytes, str], bytes] | None = None,
        feedback: Feedback | None = None,
        decrypt_sops: Callable[[Source], Source] = lambda source: source,
    ) -> None:
        self.sources: list[Source] = []
        self.faults: list[str] = []
        self.empty_files: list[str] = []
        self._directories = directories
        self._decrypt = decrypt
        self._decrypt_sops = decrypt_sops
        self._feedback = feedback or Feedback()
        self._size = 0

    def add(self, name: str, produce: Callable[[], bytes], *, has_lines: bool = True, omit: str = "") -> None:
        self._add_source(lambda: Source(name, produce(), has_lines, omit))

    def _add_source(self, produce: Callable[[], Source]) -> None:
        try:
            source = produce()
        except LimitError:
            raise
        except InputError as error:
            self.faults.append(str(error))
            return
        self._size += len(source.data)
        if self._size > MAX_INPUT_BYTES:
            raise too_large(source.name)
        self.sources.append(source)

    def add_src(self, options: Json, fetch: Callable[[str, Callable[[], bytes], str], bytes]) -> None:
        """Add the files and URLs in `src`. `fetch(checksum, download, url)` gets a URL that has a checksum."""
        for item in options["src"] or ():
            if isinstance(item, dict) or is_url(item):
                from .download import download

                url, checksum = (item["url"], item.get("checksum")) if isinstance(item, dict) else (item, None)
                timeouts = {key: options[key] for key in ("request_timeout", "retry_timeout")}
                produce = partial(download, url, checksum, self._feedback, **timeouts)
                self._add_file(printable_url(url), partial(fetch, checksum, produce, url) if checksum else produce)
                continue
            for path in self._expand(item, self._directories, SUFFIXES):
                self._add_file(path, partial(self.read, path))

    def add_template(self, options: Json, directories: Sequence[str], render: Callable[..., bytes], omit: str) -> None:
        for item in options["template"] or ():
            delimiters = {key: text for key, text in item.items() if key != "path"} if isinstance(item, dict) else {}
            for path in self._expand(item["path"] if isinstance(item, dict) else item, directories, TEMPLATE_SUFFIXES):
                self.add(f"{path} (rendered)", partial(self._render, render, path, delimiters), omit=omit)

    def add_kustomize(self, options: Json) -> None:
        for directory in options["kustomize"] or ():
            self.add(f"kustomize {directory}", partial(self._build, directory, with_helm=options["kustomize_helm"]))

    def add_definition(self, definition: Any, *, omit: str = "") -> None:
        for name, value in _definitions(definition):
            text = value if isinstance(value, str) else json.dumps(value)
            # The lookup `file` strips the last line break, which a template that renders to nothing keeps.
            if isinstance(definition, list) and text == text.rstrip():
                self._note_if_empty(name, text.encode("utf-8", "surrogatepass"))
            self.add(name, partial(text.encode, "utf-8", "surrogatepass"), has_lines=isinstance(value, str), omit=omit)

    def read(self, path: str) -> bytes:
        if self._decrypt is None:
            return read_on_host(path)
        data = read(path)
        return self._decrypt(data, path) if is_vault(data) else data

    def _expand(self, path: str, directories: Sequence[str], suffixes: tuple[str, ...]) -> list[str]:
        try:
            return expand(path, directories, suffixes)
        except InputError as error:
            self.faults.append(str(error))
            return []

    def _add_file(self, name: str, produce: Callable[[], bytes]) -> None:
        self._add_source(lambda: self._decrypt_sops(Source(name, self._note_if_empty(name, produce()))))

    def _render(self, render: Callable[..., bytes], path: str, delimiters: dict[str, str]) -> bytes:
        self._note_if_empty(path, self.read(path))
        return render(path, **delimiters)

    def _note_if_empty(self, name: str, data: bytes) -> bytes:
        if is_blank(data):
            self.empty_files.append(name)
        return data

    def _build(self, directory: str, *, with_helm: bool) -> bytes:
        from .kustomize import build

        return build(find(directory, self._directories), with_helm=with_helm)


def read_on_host(path: str) -> bytes:
    data = read(path)
    if is_vault(data):
        raise InputError(f"{path}: is encrypted with Ansible Vault, which only the controller can decrypt")
    return data


def _definitions(definition: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(definition, list):
        yield from ((f"definition[{index}]", item) for index, item in enumerate(definition) if item not in (None, {}))
    elif definition not in (None, {}):
        yield "definition", definition
