"""Install or upgrade a task's input. With a chart, that is: render and save, hooks, objects, hooks, prune."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from ..bundles.record import Member, Members
from ..bundles.render import ADVICE, DamagedRenderError, SavedRender, Status
from ..common.errors import SlipwayError
from ..common.objects import Identity, Json, built_in_kind_of
from ..inputs.helm.chart import Chart
from ..manifests.load import Manifest
from ..plan.desired import SYSTEM_NAMESPACES, from_manifests
from ..plan.hooks import hooks_for, is_hook
from ..plan.release import HelmRelease, Operation, check_not_helms, decide_operation, is_same_release, render_digest
from ..transforms.pipeline import transform
from .release import AlreadyReportedError, Release
from .rendering import crds_among, render_chart
from .rollback import Rollback
from .run import Run
from .takeover import delete_helm_release, dropped_members, find_helm_release, stored_render

_EVENTS = {Status.PENDING_INSTALL: "install", Status.PENDING_UPGRADE: "upgrade"}
# A CRD takes a moment to be established, however little time the user allows for waits.
_MIN_CRD_TIMEOUT = 30


class Install(Release):
    _helm: HelmRelease | None = None
    # The record and the saved render as the task found them. None once there is no way back.
    _members_before: Members | None = None
    _saved_before: SavedRender | None = None

    def apply(self, before_wait: Callable[[], bool] = lambda: True, awaited_later: Collection[Identity] = ()) -> None:
        with self._noting_failure():
            if self._policy.rollback and self._context.executor.has_effect:
                self._members_before = self._load_record().members if self._policy.bundle else {}
            if self._helm_options is None:
                self.run.apply(before_wait, awaited_later)
                return
            saved, objects, hooks = self._save(self._helm_options)
            self.run = Run(self._context, objects, self._wanted_elsewhere)
            self.is_unrendered = False
            event = _EVENTS.get(saved.status) if saved.run_hooks else None
            if event and (hooks_for(f"pre-{event}", hooks) or not objects):
                self._apply_first([each for each in objects if each.is_chart_crd or _is_namespace(each)], hooks)
                self._hooks.run(f"pre-{event}", hooks)
            self.run.apply(before_wait, awaited_later)
            if not (self.failed or self.run.is_halted or saved.status is Status.DEPLOYED):
                if event:
                    self._hooks.run(f"post-{event}", hooks)
                self._store("written", partial(self._context.renders.write_status, Status.DEPLOYED))

    def remove(self) -> None:
        if self.failed:
            return
        with self._noting_failure():
            self.run.remove()
            if not self.failed:
                self._members_before = None
            if self._helm and self._helm.is_installed and not self.failed:
                self._stored_something = True
                delete_helm_release(self._context, self._helm)
            if self._helm_options is None and self._policy.prune and self.run.has_render and not self.failed:
                self._delete_render()

    def roll_back(self, also_not_undone: Sequence[tuple[object, str]] = ()) -> None:
        if self._members_before is None:
            return
        members, self._members_before = self._members_before, None
        renders = self._context.renders
        problems: list[str] = []
        with _collecting(problems):
            # First, so that after a killed rollback the earlier input still finds its passwords.
            if self._saved and self._saved_before and self._saved != self._saved_before:
                self._store("written", partial(renders.write, self._saved_before))
        objects = [each for run in (*self._earlier_runs, self.run) for each in run.objects]
        report = Rollback(self._context, objects).run(members)
        with _collecting(problems):
            if self._saved and renders.identity not in members:
                self._delete_render()
                taken_over = self._load_record().members.keys() - members.keys() - {each.identity for each in objects}
                self._edit_record(lambda lines: {key: line for key, line in lines.items() if key not in taken_over})
        hooks = [(f"the {each.event} hook {each.identity}", "a hook's work stays") for each in self._hooks.outcomes]
        not_undone = [*report.not_undone, *hooks, *also_not_undone]
        self._rollback = replace(report, not_undone=not_undone, problems=[*problems, *report.problems])

    def _save(self, helm_options: Json) -> tuple[SavedRender, list[Manifest], list[Manifest]]:
        """The render, which is in the cluster by the time that this returns, and the objects and hooks to apply."""
        context, name = self._context, self._release_name
        helm = self._helm = find_helm_release(context, name, context.default_namespace)
        check_not_helms(helm, may_take_over=self._policy.adopt == "always")
        earlier, was_damaged = self._read_saved(excuse_damage=helm_options["refresh"])
        self._saved_before = earlier
        if earlier is None and not was_damaged and self._was_saved():
            if not helm_options["refresh"]:
                raise DamagedRenderError(f"{context.renders.place} has been deleted. {ADVICE}.")
            was_damaged = True
        chart = Chart(self._options, context.session)
        digest = render_digest(chart.reference(), chart.values, name, context.default_namespace)
        operation = decide_operation(earlier, digest, helm, refresh=helm_options["refresh"])
        if earlier and operation is Operation.APPLY_SAVED:
            saved = (
                replace(earlier, status=Status.PENDING_INSTALL) if earlier.status is Status.UNINSTALLING else earlier
            )
        else:
            saved = self._render(chart, digest, Operation.UPGRADE if was_damaged else operation, helm)
        if earlier and (saved.digest, saved.crds, saved.objects) == (earlier.digest, earlier.crds, earlier.objects):
            # A refresh that changes nothing is no upgrade.
            is_settled = earlier.status is Status.DEPLOYED and not helm.is_installed
            saved = replace(saved, status=earlier.status) if is_settled else saved
        objects, hooks = self._input(saved.crds, saved.objects)
        delete_hooks = [each for each in hooks if hooks_for("pre-delete", [each]) or hooks_for("post-delete", [each])]
        saved = self._saved = replace(saved, delete_hooks=delete_hooks, run_hooks=helm_options["hooks"])
        self._mask([*saved.objects, *objects, *hooks])
        if saved != earlier or helm.is_installed:
            if self._policy.bundle_namespace not in SYSTEM_NAMESPACES:
                self._apply_first([each for each in objects if _is_namespace(each)], [])
            lines = dropped_members(context, helm, objects) if helm.is_installed else {}
            self._edit_record(lambda members: {**lines, context.renders.identity: Member("v1"), **members})
        if saved != earlier:
            self._store("written", partial(context.renders.write, saved))
            self._note_render(context.renders.uid)
        return saved, objects, hooks

    def _was_saved(self) -> bool:
        line = self._load_record().members.get(self._context.renders.identity)
        return line is not None and bool(line.uid)

    def _render(self, chart: Chart, digest: str, operation: Operation, helm: HelmRelease) -> SavedRender:
        crds = chart.crds(helm.name, helm.namespace)

        def install_crds(preview: Sequence[Manifest]) -> None:
            objects, _hooks = self._input(crds, preview, is_whole=False)
            self._apply_first(
                [each for each in objects if each.is_chart_crd or crds_among([each]) or _is_namespace(each)], []
            )

        if operation is Operation.TAKE_OVER and is_same_release(
            helm.latest(), chart.info(), chart.files(), chart.values
        ):
            render, status = stored_render(self._context, helm), Status.DEPLOYED
        else:
            is_upgrade = operation is not Operation.INSTALL
            others, _hooks = self._input(crds, (), is_whole=False)
            render = render_chart(
                self._context, chart, helm.name, is_upgrade=is_upgrade, others=others, install_crds=install_crds
            )
            status = Status.PENDING_UPGRADE if is_upgrade else Status.PENDING_INSTALL
        takeover = helm.uid if helm.is_installed else ""
        return SavedRender(
            digest,
            status,
            helm.name,
            helm.namespace,
            chart.info(),
            render.notes,
            crds,
            render.objects,
            takeover=takeover,
        )

    def _input(
        self, crds: Sequence[Manifest], rendered: Sequence[Manifest], *, is_whole: bool = True
    ) -> tuple[list[Manifest], list[Manifest]]:
        """The objects of all input, and the chart's hooks, as the task's options change them."""
        given = [
            *(each._replace(is_chart_crd=True) for each in crds),
            *(each._replace(is_rendered=True) for each in rendered),
            *(self._manifests or ()),
        ]
        objects: list[Manifest] = []
        hooks: list[Manifest] = []
        context = self._context
        for each in transform(given, self._options, context.default_namespace, context.warn, is_whole=is_whole):
            # A patch may have made a hook of an object, or the reverse.
            (hooks if each.is_rendered and is_hook(each.body) else objects).append(each._replace(is_rendered=False))
        return objects, hooks

    def _apply_first(self, manifests: Sequence[Manifest], hooks: Sequence[Manifest]) -> None:
        """CRDs and namespaces, for the sake of the render, its Secrets or the hooks."""
        context = self._context
        timeout = max(self._policy.wait_timeout, _MIN_CRD_TIMEOUT)
        policy = replace(self._policy, wait=True, wait_exclude=None, wait_timeout=timeout, prune=False)
        namespaces = {context.default_namespace, *(each.identity.namespace for each in from_manifests(hooks))}
        if manifests or policy.create_namespace:
            self._earlier_runs.append(Run(replace(context, policy=policy), manifests, namespaces=namespaces))
            self._earlier_runs[-1].apply()
        if self.failed:
            raise AlreadyReportedError


@contextlib.contextmanager
def _collecting(problems: list[str]) -> Iterator[None]:
    try:
        yield
    except SlipwayError as error:
        problems.append(str(error))


def _is_namespace(manifest: Manifest) -> bool:
    return built_in_kind_of(manifest.body) == "Namespace"
