"""Predict an update without the server, for check mode as a user who may only read or while a webhook is down."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from ..cluster.errors import ClusterError
from ..cluster.reader import Reader
from ..common.objects import Json, built_in_kind_of, copy_json
from ..fields.conflicts import local_conflicts, without_conflicts
from ..fields.defaults import Comparison, agrees_as_built_in, agrees_by_schema, as_the_server_stores, is_server_default
from ..fields.local_apply import applied_locally, without
from ..fields.proof import Mismatch, proves_unchanged
from ..manifests.clean import fold_string_data
from ..plan.apply import Existing, with_prediction
from ..plan.change import Change, Verb
from ..plan.operations import JSON_PATCH, Patch
from ..transforms.json_patch import json_patch
from ..transforms.strategic_merge import merge

READ_ONLY_WARNING = "This user may not write, so the server validated nothing, and a real run would be refused"


class LocalValidation:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._schemas: dict[str, Json] = {}

    def run(self, existing: Existing, change: Change) -> Change:
        live, manager, body = existing.live, existing.policy.field_manager, change.body
        if existing.policy.on_conflict == "keep":
            body = without_conflicts(body, live, local_conflicts(body, live, manager)) or body
        is_default = self._comparison(live)

        def agrees(wanted: Any, found: Any, keys: tuple[str, ...]) -> bool:
            return Mismatch(keys, wanted, found).digest in existing.server_defaults or is_default(wanted, found, keys)

        def is_expected(mismatch: Mismatch) -> bool:
            return mismatch.digest in existing.server_defaults or is_server_default(mismatch, is_default)

        if not change.patch and proves_unchanged(body, live, manager, is_expected):
            return replace(change, verb=Verb.NOTHING)
        merged = applied_locally(body, without(live, change.removed, body), manager)
        return with_prediction(change, existing, as_the_server_stores(merged, live, agrees))

    def patched(self, live: Json, patch: Patch) -> Json:
        if patch.content_type == JSON_PATCH:
            # The server leaves a zero out of a Scale, and `replace` needs a value to be there.
            is_scale = built_in_kind_of(live) == "Scale"
            result = json_patch({**live, "spec": {"replicas": 0, **live["spec"]}} if is_scale else live, patch.body)
        else:
            result = copy_json(merge(live, patch.body, in_place=True) or live)
        if built_in_kind_of(live) == "Secret":
            fold_string_data(result)
        return as_the_server_stores(result, live, self._comparison(live))

    def _comparison(self, live: Json) -> Comparison:
        return agrees_as_built_in if built_in_kind_of(live) else partial(agrees_by_schema, self._schema(live))

    def _schema(self, live: Json) -> Json:
        version = live["apiVersion"]
        if version not in self._schemas:
            try:
                self._schemas[version] = self._reader.schemas(version)
            except ClusterError as error:
                if error.transient:
                    raise
                self._schemas[version] = {}
        return self._schemas[version].get(live["kind"], {})
