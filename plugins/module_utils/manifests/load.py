"""Load manifests: decode, parse, check and clean each source. inputs/ finds the sources, and transforms/ runs next."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ..common.errors import InputError, raise_faults
from ..common.limits import MAX_INPUT_BYTES, MAX_OBJECTS, Budget, too_large, too_many_objects
from ..common.objects import Json
from ..common.redaction import secret_lines
from .check import find_faults, type_name
from .ciphertext import MARK, WHERE_DECRYPTED, has_stray_ciphertext
from .clean import clean
from .decode import decode
from .hooks import inherit_helm_annotations, never_runs
from .omit import drop_omitted, omit_faults
from .parse import parse


class Source(NamedTuple):
    """The bytes of a file, URL, template or inline definition, and its name for messages."""

    name: str
    data: bytes
    # False for data that the user gave as a structure, where line numbers would mean nothing.
    has_lines: bool = True
    # What stands for `omit`, in text that Ansible has templated.
    omit: str = ""


class Manifest(NamedTuple):
    """One checked and cleaned object, and where it came from."""

    body: Json
    source: str
    # Whether it comes from a chart's crds/.
    is_chart_crd: bool = False
    # Whether it comes from a chart's templates, and so may be a hook.
    is_rendered: bool = False


def load(
    sources: Sequence[Source], warn: Callable[[str], None], *, faults: Sequence[str] = (), is_chart: bool = False
) -> list[Manifest]:
    """Return all objects in input order, or raise an error that lists `faults` and then every fault found here."""
    all_faults = list(faults)
    manifests: list[Manifest] = []
    budget = Budget()
    size = seen = 0
    for source in sources:
        size += len(source.data)
        if size > MAX_INPUT_BYTES:
            raise too_large(source.name)
    for source in sources:
        for value, place in _objects_in(source, budget, all_faults, warn, is_chart=is_chart):
            found = find_faults(value) if isinstance(value, dict) else [f"expected an object, found {type_name(value)}"]
            if not (is_chart and never_runs(value)):
                all_faults.extend(f"{place}: {fault}" for fault in found)
            if not found:
                clean(value, keeps_blanks=is_chart)
                budget.secret_lines -= secret_lines(value)
                budget.check(place)
                manifests.append(Manifest(value, place))
            seen += 1
            if seen > MAX_OBJECTS:
                raise too_many_objects(place)
    raise_faults(all_faults)
    return manifests


def _objects_in(
    source: Source, budget: Budget, faults: list[str], warn: Callable[[str], None], *, is_chart: bool
) -> Iterator[tuple[Any, str]]:
    """Yield each value that should be an object, with its place for messages. Add what cannot be read to `faults`."""
    try:
        text = decode(source.data, source.name)
    except InputError as error:
        faults.append(str(error))
        return
    has_mark = MARK in text
    for document in parse(text, name=source.name, budget=budget, faults=faults):
        for warning in document.warnings:
            warn(warning)
        if document.odd_space_line and not is_chart:
            faults.extend(document.spacing_faults(source.name))
            continue
        values = [document.value]
        if source.omit:
            drop_omitted(values, source.omit)
        for value in _flatten(values):
            line = document.lines.get(id(value), document.line)
            place = f"{source.name}:{line}" if source.has_lines else source.name
            misused = [f"{place}: {fault}" for fault in omit_faults(value, source.omit)] if source.omit else []
            if isinstance(value, dict) and has_stray_ciphertext(value, may_be_in_plain_view=has_mark):
                misused.append(f"{place}: has values that are encrypted with SOPS; {WHERE_DECRYPTED}")
            faults.extend(misused)
            if not misused:
                yield value, place


def _flatten(value: Any) -> Iterator[Any]:
    """Yield the items of lists and of List objects, at any depth."""
    if isinstance(value, list):
        for item in value:
            yield from _flatten(item)
    elif _is_list_object(value):
        item_kind = value["kind"][: -len("List")]
        for item in value.get("items") or ():
            # The server leaves the kind out of the items of a typed list.
            if item_kind and isinstance(item, dict) and not item.get("kind"):
                item["kind"] = item_kind
                item.setdefault("apiVersion", value.get("apiVersion"))
            inherit_helm_annotations(item, value)
            yield from _flatten(item)
    elif value is not None:
        yield value


def _is_list_object(value: Any) -> bool:
    """Return whether a value is a Kubernetes List. The kind alone does not decide: a CRD may define AllowList."""
    if not isinstance(value, dict) or not isinstance(value.get("kind"), str) or not value["kind"].endswith("List"):
        return False
    if value.get("items") is None:
        return "items" in value or value["kind"] == "List"
    return isinstance(value["items"], list)
