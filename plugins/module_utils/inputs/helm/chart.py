"""Render a chart, either against a cluster or offline against a version and a list of APIs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...cluster.errors import Cause, ClusterError
from ...cluster.session import Session
from ...common.feedback import Feedback
from ...common.objects import Json
from ...manifests.load import Manifest
from .files import Files
from .program import Helm, private_helm
from .rendered import load_rendered, take_notes, with_notes_printed, with_revision
from .source import ChartSource
from .template import UnreadableObjectError, capability_flags, checked_flags, release_flags
from .view import Show, View, show_unchanged


class Render(NamedTuple):
    # Everything that the templates produced, hooks included, in the order in which Helm prints it.
    objects: list[Manifest]
    # The rendered NOTES.txt, in which secrets are not masked yet.
    notes: str


class Chart(ChartSource):
    def __init__(self, options: Json, session: Session) -> None:
        super().__init__(options, session.feedback, session)
        self._session = session

    def kube_version(self) -> str:
        return self._session.reader.version()["gitVersion"]

    def render(
        self,
        release: str,
        namespace: str,
        *,
        is_upgrade: bool,
        checked: bool,
        extra_crds: Sequence[Json] = (),
        revision: int = 1,
        show: Show = show_unchanged,
        is_clock_moved: bool = False,
    ) -> Render:
        """Render the chart as if `extra_crds` were installed. With `checked`, every kind in it must be served."""
        files = self._files_for(is_clock_moved=is_clock_moved)
        files, view = with_revision(with_notes_printed(files), revision), View(extra_crds, show)
        flags = release_flags(release, namespace, is_upgrade=is_upgrade)
        try:
            with private_helm(self._timeouts["request_timeout"]) as helm:
                if checked:
                    text = self._template(helm, files, [*flags, *checked_flags(helm)], view)
                else:
                    text = self._template_unchecked(helm, files, [*flags, *self._capabilities(extra_crds)], view)
        except UnreadableObjectError:
            if checked:
                # Render again without Helm's checks, so that our own fail instead and name the template.
                self.render(release, namespace, is_upgrade=is_upgrade, checked=False, extra_crds=extra_crds)
            raise
        return Render(*take_notes(load_rendered(text, f"chart {self._name}", self._warn)))

    def _template_unchecked(self, helm: Helm, files: Files, flags: list[str], view: View) -> str:
        # Only Helm 3 has `lookup` without the checks, and even there it fails for a group that is not served yet.
        if helm.major == 3:
            try:
                return self._template(helm, files, [*flags, "--dry-run=server"], view)
            except ClusterError as error:
                if error.cause is not Cause.KIND_NOT_SERVED:
                    raise
        return self._template(helm, files, flags, view)

    def _capabilities(self, extra_crds: Sequence[Json]) -> list[str]:
        served = [f"{each.api_version}/{each.kind}" for each in self._session.discovery.all_served()]
        return capability_flags(self.kube_version(), served, extra_crds)


class OfflineChart(ChartSource):
    """A chart that is rendered without a cluster, so `lookup` finds nothing."""

    def __init__(self, options: Json, feedback: Feedback, kube_version: str, api_versions: Sequence[str]) -> None:
        super().__init__(options, feedback)
        self._kube_version = kube_version
        self._api_versions = api_versions

    def kube_version(self) -> str:
        return self._kube_version

    def render(
        self, release: str, namespace: str, extra_crds: Sequence[Json], *, is_upgrade: bool, is_clock_moved: bool
    ) -> list[Manifest]:
        capabilities = capability_flags(self._kube_version, self._api_versions, extra_crds)
        flags = [*release_flags(release, namespace, is_upgrade=is_upgrade), *capabilities]
        with private_helm(self._timeouts["request_timeout"]) as helm:
            text = self._template(helm, self._files_for(is_clock_moved=is_clock_moved), flags, View())
        return load_rendered(text, f"chart {self._name}", self._warn)
