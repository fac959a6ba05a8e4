"""Adjust a chart's files for `helm template`, and parse its output into objects and notes."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable

from ...manifests.load import Manifest, Source, load
from .files import Files

_SOURCE = re.compile(r"^---\n# Source: (.*)\n", re.MULTILINE)
# Helm goes through templates in reverse order, so this one follows NOTES.txt, whose faults keep their own place.
_NOTES_PATH = "templates/NOTES.slipway.yaml"
_DEEPER_THAN_ANY = 32
_ACTION = re.compile(rb"\{\{.*?\}\}", re.DOTALL)
_NOW_OR_STRING = re.compile(rb'"(?:[^"\\]|\\.)*"|`[^`]*`|(?<![\w.$])now\b')
# Another year, month, day, weekday, hour, minute and second.
_LATER = b'(dateModify "9601h1m1s" now)'
# As a test hook, it is printed and never checked against the cluster.
_NOTES_TEMPLATE = b"""apiVersion: slipway.k8s/v1
kind: Notes
metadata: {name: notes, annotations: {helm.sh/hook: test}}
text: "{{ include (print .Template.BasePath "/NOTES.txt") . | b64enc }}"
"""


def with_notes_printed(files: Files) -> Files:
    """Add a template that prints the notes. `helm template` omits them, and a second render has other passwords."""
    return {**files, _NOTES_PATH: _NOTES_TEMPLATE} if "templates/NOTES.txt" in files else files


def with_revision(files: Files, revision: int) -> Files:
    """Add a template that sets `.Release.Revision`, which is always 1 in `helm template`.

    Helm runs the deepest template first, and all templates share one `.Release`.
    """
    template = b'{{- $_ := set .Release "Revision" %d -}}' % revision
    return {**files, f"templates/{'z/' * _DEEPER_THAN_ANY}revision.yaml": template} if revision > 1 else files


def with_clock_moved(files: Files) -> Files:
    """Move `now` in the templates far ahead, so that comparing two renders shows what depends on the clock."""

    def moved(action: re.Match[bytes]) -> bytes:
        return _NOW_OR_STRING.sub(lambda word: _LATER if word[0] == b"now" else word[0], action[0])

    return {path: _ACTION.sub(moved, data) if "templates/" in path else data for path, data in files.items()}


def take_notes(objects: list[Manifest]) -> tuple[list[Manifest], str]:
    """Separate the notes that `with_notes_printed` added from the chart's objects."""
    carriers = [each for each in objects if each.source.endswith(f"/{_NOTES_PATH}")]
    text = "".join(base64.b64decode(each.body["text"]).decode("utf-8", "replace") for each in carriers)
    # Helm removes this from whatever a template gives.
    return [each for each in objects if each not in carriers], text.replace("<no value>", "").strip()


def load_rendered(text: str, name: str, warn: Callable[[str], None]) -> list[Manifest]:
    """Parse Helm's output. `name` is used as the source of whatever Helm does not attribute to a file."""
    unattributed, *parts = _SOURCE.split(text)
    pieces = [(name, unattributed), *((f"chart {path}", body) for path, body in zip(parts[::2], parts[1::2]))]
    return load(
        [Source(place, body.encode("utf-8", "replace"), has_lines=False) for place, body in pieces], warn, is_chart=True
    )
