"""A task's chart and values. The chart is pulled, and helm is started, only when something needs them."""

from __future__ import annotations

import json
import os
import re
from functools import cached_property

from ...cluster.session import Session
from ...common.checksums import ChecksumError, checksum_of
from ...common.errors import InputError, raise_faults
from ...common.feedback import Feedback
from ...common.objects import Json
from ...common.trees import leaves_of
from ...manifests.load import Manifest
from ...options.helm import ChartOrigin, exact_version, origin_of
from ..gather import read_on_host
from .files import Files, digest, unpack, with_subcharts_unpacked
from .local import read_local
from .metadata import info_of, mapping_in, outdated_subcharts
from .program import Helm, private_helm
from .pull import pull
from .remote import Remote
from .rendered import load_rendered, with_clock_moved
from .template import release_flags, template
from .values import merge, without_headings
from .view import View

_CRD_FILE = re.compile(r"(charts/[^/]+/)*crds/")
_TEMPLATE_FILE = re.compile(r"(charts/[^/]+/)*templates/")
_LOOKUP = re.compile(r'\blookup\s+(?:"[^"]*"\s+"(\w+)"|["`$.(])')
_API = re.compile(r"""["`]([a-z][a-z0-9.-]*/v\d+(?:(?:alpha|beta)\d+)?(?:/[A-Z]\w+)?)["`]""")


class ChartSource:
    def __init__(self, options: Json, feedback: Feedback, session: Session | None = None) -> None:
        helm, prepared = options["helm"], options["prepared"]
        raise_faults(prepared["faults"])
        self._feedback, self._warn, self._cluster = feedback, feedback.warn, session
        self._timeouts = {key: options[key] for key in ("request_timeout", "retry_timeout")}
        local = prepared["helm"]["local"]
        if local is None:
            local = read_local(helm, [prepared.get("working_directory") or os.getcwd()], read_on_host, self._warn)
        by_file = {**local["values"], **prepared["helm"]["rendered_values"]}
        given = merge(
            values
            for layer in helm["layers"]
            for values in (by_file.get(layer["path"], ()) if "path" in layer else [layer["values"]])
        )
        self.values: Json = without_headings(given)
        # A render may have been saved with the heading of `helm get values` still among its values.
        self.readings_of_values = [self.values] if given == self.values else [self.values, given]
        self._split_files = [*local["split_files"], *prepared["helm"]["split_files"]]
        self._remote = None if origin_of(helm) is ChartOrigin.PATH else Remote.of(helm, local["ca_cert"])
        self._name: str = self._remote.name if self._remote else helm["chart"]
        self.checksum: str | None = helm["checksum"]
        self.exact_version = exact_version(self._remote.version if self._remote else helm["version"])
        self._archive: bytes | None = prepared["helm"]["archive"]
        self._cache_miss: str = prepared["helm"]["cache_miss"]
        self._files: Files = local["files"] or {}
        self._crds: dict[tuple[str, str], list[Manifest]] = {}
        if self._files:
            self._check_version(self._files)

    # The chart's identity

    def reference(self) -> str:
        """Return what identifies the chart's content. For a version range or an unversioned URL, this pulls it."""
        if self._remote and self.checksum:
            return f"archive {self.checksum}"
        if name := self.published_name():
            return name
        if self._remote is None or self._remote.origin is ChartOrigin.URL:
            return self.content_digest
        return self._remote.reference(self.info()["version"])

    def published_name(self) -> str:
        """Return the chart's name with its exact version or digest, or "" if the task gives neither."""
        remote = self._remote
        if remote and remote.has_digest:
            return remote.name
        return remote.reference(self.exact_version) if remote and self.exact_version else ""

    @cached_property
    def content_digest(self) -> str:
        return digest(self.files())

    def all_references(self) -> list[str]:
        """Return every reference by which a later task may identify this same chart."""
        references = [self.content_digest, self.reference(), self.published_name()]
        if self._archive:
            references.append(f"archive {checksum_of(self._archive)}")
        return list(filter(None, references))

    def info(self) -> Json:
        return info_of(self.files(), self._name)

    # Its files

    @property
    def is_at_hand(self) -> bool:
        """Return whether the chart can be read without pulling it."""
        return bool(self._files or self._archive)

    def files(self) -> Files:
        if self._remote and not self._files:
            self._archive = self._archive or self._pull(self._remote)
            files = unpack(self._archive, self._name)
            if self._remote.origin is ChartOrigin.URL or self.checksum:
                self._check_version(files)
            self._files = files
        return self._files

    def default_values(self) -> Json:
        return mapping_in(self.files(), "values.yaml", self._name)

    def _pull(self, remote: Remote) -> bytes:
        try:
            return pull(remote, self.checksum, self._feedback, **self._timeouts).archive
        except InputError as error:
            if isinstance(error, ChecksumError) or not self._cache_miss:
                raise
            raise InputError(f"{error}. {self._cache_miss}") from None

    def _check_version(self, files: Files) -> None:
        found = info_of(files, self._name)["version"]
        if self.exact_version and exact_version(found) != self.exact_version:
            asker = "`helm.version`, or the lock's," if self.checksum else "`helm.version`"
            raise InputError(f"chart {self._name}: its version is {found}, but {asker} is {self.exact_version}")

    # What its templates use

    def lookups(self) -> list[str]:
        """Return the kinds that the templates or values may look up, with "*" for a kind that is computed."""
        texts = (*self._templates().values(), *(leaf for leaf in leaves_of(self.values) if isinstance(leaf, str)))
        return sorted({kind or "*" for text in texts for kind in _LOOKUP.findall(text)})

    def places_of_lookups(self) -> list[str]:
        texts = {**self._templates(), "the values": json.dumps(self.values).replace('\\"', '"')}
        return sorted(path for path, text in texts.items() if _LOOKUP.search(text))

    def named_apis(self) -> set[str]:
        """Return the API versions, with or without a kind, that the chart may ask `.Capabilities` about."""
        if not self.mentions("APIVersions"):
            return set()
        return {name for text in self._templates().values() for name in _API.findall(text)}

    def mentions(self, *words: str) -> bool:
        """Return whether the templates or the values have one of the words."""
        pattern = rf"\b({'|'.join(words)})\b"
        return any(re.search(pattern, text) for text in (*self._templates().values(), str(self.values)))

    def _templates(self) -> dict[str, str]:
        """Return the text of each file that may be a template. With `tpl`, that is almost any file."""
        files = with_subcharts_unpacked(self.files(), self._name).items()
        return {
            path: data.decode("utf-8", "replace")
            for path, data in files
            if not (_CRD_FILE.match(path) or path.endswith(".md"))
        }

    # Running Helm

    def kube_version(self) -> str:
        raise NotImplementedError

    def crds(self, release: str, namespace: str) -> list[Manifest]:
        """Return the objects in crds/ of the chart and of the subcharts that the values enable."""
        if (release, namespace) not in self._crds:
            files = with_subcharts_unpacked(self.files(), self._name)
            text = ""
            if any(map(_CRD_FILE.match, files)):
                bare = {path: data for path, data in files.items() if not _TEMPLATE_FILE.match(path)}
                # Helm checks the chart's kubeVersion against this version.
                flags = [*release_flags(release, namespace), "--include-crds", f"--kube-version={self.kube_version()}"]
                with private_helm(self._timeouts["request_timeout"]) as helm:
                    text = self._template(helm, bare, flags, View())
            self._crds[release, namespace] = load_rendered(text, f"chart {self._name}", self._warn)
        return list(self._crds[release, namespace])

    def _files_for(self, *, is_clock_moved: bool) -> Files:
        return with_clock_moved(with_subcharts_unpacked(self.files(), self._name)) if is_clock_moved else self.files()

    def _template(self, helm: Helm, files: Files, flags: list[str], view: View) -> str:
        if helm.major == 3 and self._split_files:
            problem = "has several documents, of which Helm 3 reads only the first"
            raise InputError(f"{self._split_files[0]}: {problem}; join them, or give each a file of its own")
        for warning in self._outdated_subcharts:
            self._warn(warning)
        return template(helm, self._cluster, self._name, files, self.values, flags, view)

    @cached_property
    def _outdated_subcharts(self) -> list[str]:
        return list(outdated_subcharts(self.files(), self._name))
