"""`state: absent`. Where the bundle has a saved render, its delete hooks run before and after the objects go."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ..bundles.render import SavedRender, Status
from ..common.objects import Identity, dig
from ..plan.desired import from_manifests
from ..plan.hooks import hooks_for
from ..plan.outcome import Action
from ..plan.release import check_not_helms
from .hooks import Hooks
from .release import AlreadyReportedError, Release
from .run import Run
from .takeover import delete_helm_release, find_helm_release


class Teardown(Release):
    def remove(self) -> None:
        with self._noting_failure():
            is_whole = self._manifests is None or self._helm_options is not None or self._policy.prune
            if not (is_whole and self._policy.bundle):
                self.run.remove()
            elif self._context.renders.identity in self._load_record().members:
                self._uninstall()
            else:
                if self._helm_options:
                    helm = find_helm_release(self._context, self._release_name, self._context.default_namespace)
                    check_not_helms(helm, may_take_over=False)
                self._remove_objects()

    def _uninstall(self) -> None:
        wants_hooks = dig(self._helm_options, "hooks")
        saved, _was_damaged = self._read_saved(excuse_damage=wants_hooks is False)
        if saved:
            self._remove_with_hooks(saved, run_hooks=saved.run_hooks if wants_hooks is None else wants_hooks)
        else:
            self._remove_objects()
        self._delete_render()
        kept = (each for each in self.run.report().outcomes if each.action is Action.KEPT)
        if any(each.identity.built_in_kind == "Namespace" for each in kept):
            # It may have been kept only for the hooks or the saved render.
            self._earlier_runs.append(self.run)
            self._remove_objects()

    def _remove_with_hooks(self, saved: SavedRender, *, run_hooks: bool) -> None:
        self._saved = saved
        self._mask(saved.objects)
        helm = find_helm_release(self._context, saved.release, saved.namespace)
        check_not_helms(helm, may_take_over=helm.is_installed and helm.uid == saved.takeover)
        hooks = saved.delete_hooks if run_hooks else ()
        self._hooks = Hooks(replace(self._context, policy=replace(self._policy, namespace=saved.namespace)))
        if saved.status is not Status.UNINSTALLING:
            self._hooks.run("pre-delete", hooks)
            # What they need may soon be gone, so they could not run again.
            self._store("written", partial(self._context.renders.write_status, Status.UNINSTALLING))
        later = (each.identity for each in from_manifests(hooks_for("post-delete", hooks)))
        # No object is of this kind, so it holds on to the namespace alone.
        self._remove_objects([Identity("", "Hook", each.namespace or saved.namespace, each.name) for each in later])
        self._hooks.run("post-delete", hooks)
        if helm.is_installed:
            delete_helm_release(self._context, helm)

    def _remove_objects(self, still_needed: Sequence[Identity] = ()) -> None:
        needed = dict.fromkeys(still_needed, self._policy.bundle or "")
        # A chart stands for all of its bundle, whatever other input there is.
        context = replace(self._context, policy=replace(self._policy, prune=True))
        manifests = (self._manifests or None) if self._helm_options else self._manifests
        self.run = Run(context, manifests, lambda: {**self._wanted_elsewhere(), **needed})
        self.run.remove()
        if self.failed:
            raise AlreadyReportedError
