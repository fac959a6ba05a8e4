"""A task's chart. Nothing is pulled, and no helm is started, until something asks for it."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import NamedTuple

from ...cluster.errors import Cause, ClusterError
from ...cluster.session import Session
from ...common.errors import InputError, raise_faults
from ...common.objects import Json
from ...manifests.load import Manifest, Source
from ...options.helm import Origin, exact_version, origin_of
from ..gather import read_on_host
from .files import Files, digest, unpack, with_subcharts_unpacked
from .local import read_local
from .program import Helm, private_helm
from .pull import pull
from .remote import Remote
from .rendered import load_rendered, take_notes, with_notes_printed, with_revision
from .template import UnreadableObjectError, capability_flags, checked_flags, template
from .values import leaves_of, merge, read_mapping, without_headings
from .view import Show, View

__all__ = ["Chart", "Render", "load_rendered"]

_CRD_FILE = re.compile(r"(charts/[^/]+/)*crds/")
_TEMPLATE_FILE = re.compile(r"(charts/[^/]+/)*templates/")
_LOOKUP = re.compile(r'\blookup\s+(?:"[^"]*"\s+"(\w+)"|["`$.(])')


class Render(NamedTuple):
    # All that the templates gave, hooks included, in the order in which Helm prints it.
    objects: list[Manifest]
    # Not masked.
    notes: str


class Chart:
    def __init__(self, options: Json, session: Session) -> None:
        helm, prepared = options["helm"], options["prepared"]
        raise_faults(prepared["faults"])
        self._session = session
        self._warn = session.feedback.warn
        self._timeouts = {key: options[key] for key in ("request_timeout", "retry_timeout")}
        local = prepared["helm"]["local"]
        if local is None:
            local = read_local(helm, [prepared.get("working_directory") or os.getcwd()], read_on_host, self._warn)
        by_file = {**local["values"], **prepared["helm"]["rendered_values"]}
        given = merge([*(by_file[name] for name in helm["values_files"]), helm["values"] or {}])
        self.values: Json = without_headings(given)
        self.readings_of_values = [self.values, *([] if given == self.values else [given])]
        self._split_files = [*local["split_files"], *prepared["helm"]["split_files"]]
        self._remote = None if origin_of(helm) is Origin.PATH else Remote.of(helm, local["ca_cert"])
        self._name: str = self._remote.name if self._remote else helm["chart"]
        self._files: Files = local["files"] or {}
        self._crds: dict[tuple[str, str], list[Manifest]] = {}
        if self._files:
            self._check_version(self._files, helm["version"])

    def reference(self) -> str:
        """What identifies the chart's content. A range of versions, or a URL without one, takes a pull."""
        remote = self._remote
        if remote and remote.has_digest:
            return remote.name
        if remote and remote.version and exact_version(remote.version):
            return remote.reference(remote.version)
        if remote is None or remote.origin is Origin.URL:
            return digest(self.files())
        return remote.reference(self.info()["version"])

    def info(self) -> Json:
        return self._info(self.files())

    def files(self) -> Files:
        if self._remote and not self._files:
            files = unpack(pull(self._remote, self._session.feedback, **self._timeouts), self._name)
            if self._remote.origin is Origin.URL:
                self._check_version(files, self._remote.version)
            self._files = files
        return self._files

    def crds(self, release: str, namespace: str) -> list[Manifest]:
        """What is in crds/, of the chart and of the subcharts that the values turn on."""
        if (release, namespace) not in self._crds:
            files = with_subcharts_unpacked(self.files(), self._name)
            text = ""
            if any(map(_CRD_FILE.match, files)):
                bare = {path: data for path, data in files.items() if not _TEMPLATE_FILE.match(path)}
                # Helm holds the chart's kubeVersion against this.
                version = self._session.client.get("/version")["gitVersion"]
                flags = [release, f"--namespace={namespace}", "--include-crds", f"--kube-version={version}"]
                with private_helm(self._timeouts["request_timeout"]) as helm:
                    text = self._template(helm, bare, flags, View())
            self._crds[release, namespace] = load_rendered(text, f"chart {self._name}", self._warn)
        return list(self._crds[release, namespace])

    def lookups(self) -> list[str]:
        """The kinds that it may look up, with "*" for one that a template computes. Values may be templates too."""
        texts = (*self._templates(), *(leaf for leaf in leaves_of(self.values) if isinstance(leaf, str)))
        return sorted({kind or "*" for text in texts for kind in _LOOKUP.findall(text)})

    def mentions(self, word: str) -> bool:
        return any(re.search(rf"\b{word}\b", text) for text in (*self._templates(), str(self.values)))

    def default_values(self) -> Json:
        return read_mapping(
            Source(f"{self._name}/values.yaml", self.files().get("values.yaml", b"")), lambda _text: None
        )

    def render(
        self,
        release: str,
        namespace: str,
        *,
        is_upgrade: bool,
        checked: bool,
        extra_crds: Sequence[Json] = (),
        revision: int = 1,
        show: Show = dict,
    ) -> Render:
        """The kinds of `extra_crds` count as served. Unless `checked`, no kind needs to be."""
        files, view = with_revision(with_notes_printed(self.files()), revision), View(extra_crds, show)
        flags = [release, f"--namespace={namespace}", *(["--is-upgrade"] if is_upgrade else [])]
        try:
            with private_helm(self._timeouts["request_timeout"]) as helm:
                if checked:
                    text = self._template(helm, files, [*flags, *checked_flags(helm)], view)
                else:
                    text = self._unchecked(helm, files, [*flags, *capability_flags(self._session, extra_crds)], view)
        except UnreadableObjectError:
            if checked:
                # Our own checks of the objects name the template.
                self.render(release, namespace, is_upgrade=is_upgrade, checked=False, extra_crds=extra_crds)
            raise
        return Render(*take_notes(load_rendered(text, f"chart {self._name}", self._warn)))

    def _unchecked(self, helm: Helm, files: Files, flags: list[str], view: View) -> str:
        # Only Helm 3 has `lookup` without the checks, and even there it fails for a group that is not served yet.
        if helm.major == 3:
            try:
                return self._template(helm, files, [*flags, "--dry-run=server"], view)
            except ClusterError as error:
                if error.cause is not Cause.KIND_NOT_SERVED:
                    raise
        return self._template(helm, files, flags, view)

    def _template(self, helm: Helm, files: Files, flags: list[str], view: View) -> str:
        if helm.major == 3 and self._split_files:
            problem = "has several documents, of which Helm 3 reads only the first"
            raise InputError(f"{self._split_files[0]}: {problem}; join them, or give each a file of its own")
        return template(helm, self._session, self._name, files, self.values, flags, view)

    def _templates(self) -> list[str]:
        """`tpl` can make one of any file."""
        files = with_subcharts_unpacked(self.files(), self._name).items()
        return [
            data.decode("utf-8", "replace")
            for path, data in files
            if not (_CRD_FILE.match(path) or path.endswith(".md"))
        ]

    def _info(self, files: Files) -> Json:
        metadata = read_mapping(Source(f"{self._name}/Chart.yaml", files["Chart.yaml"]), self._warn)
        keys = {"name": "name", "version": "version", "app_version": "appVersion"}
        return {ours: "" if metadata.get(theirs) is None else str(metadata[theirs]) for ours, theirs in keys.items()}

    def _check_version(self, files: Files, wanted: str | None) -> None:
        found = self._info(files)["version"]
        if wanted and exact_version(found) != exact_version(wanted):
            raise InputError(f"chart {self._name}: its version is {found}, but `helm.version` is {wanted}")
