"""Read the files that the `helm` option names: on the controller, or with `remote_src` on the host."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from ...common.checksums import verified
from ...common.errors import InputError
from ...common.objects import Json
from ...manifests.load import Source
from ...options.helm import ChartOrigin, origin_of
from ..files import SUFFIXES, expand, find, is_there
from .files import Files, read_chart
from .values import read_mapping

_SUFFIXES = (*SUFFIXES, *(f"{each}.j2" for each in SUFFIXES))


def read_local(
    helm: Json,
    directories: Sequence[str],
    read_file: Callable[[str], bytes],
    warn: Callable[[str], None],
    decrypt_sops: Callable[[Source], Source] = lambda source: source,
    render: Callable[[str], Source] | None = None,
) -> Json:
    """Read the local chart, the CA certificate, and the entries of `values_files` that do not end in .j2.

    `render` is for the templates that a directory or a glob among those has. Only the controller can give it.
    """
    paths = _values_paths(helm, directories, are_templates=False)
    files = None
    if origin_of(helm) is ChartOrigin.PATH:
        files = _read_local_chart(helm["chart"], helm["checksum"], directories, read_file)
    split_files: list[str] = []

    def load(path: str) -> Json:
        if not path.endswith(".j2"):
            return read_mapping(decrypt_sops(Source(path, read_file(path))), warn, split_files)
        if render is None:
            raise InputError(f"{path}: is a template, which cannot be rendered on the host; keep it on the controller")
        return read_mapping(render(path), warn, split_files)

    return {
        "split_files": split_files,
        "files": files,
        "values": {name: list(map(load, own)) for name, own in paths.items()},
        "ca_cert": read_file(find(helm["ca_cert"], directories)) if helm["ca_cert"] else None,
    }


def render_values(
    helm: Json, directories: Sequence[str], render: Callable[[str], Source], warn: Callable[[str], None]
) -> Json:
    """Render and parse the entries of `values_files` that end in .j2."""
    paths = _values_paths(helm, directories, are_templates=True)
    split_files: list[str] = []
    values = {name: [read_mapping(render(path), warn, split_files) for path in own] for name, own in paths.items()}
    return {"rendered_values": values, "split_files": split_files}


def _values_paths(helm: Json, directories: Sequence[str], *, are_templates: bool) -> dict[str, list[str]]:
    """Return the files that each path or glob in `values_files` names. An optional one with no file is left out."""
    layers = (each for each in helm["layers"] if "path" in each and each["path"].endswith(".j2") == are_templates)
    return {
        each["path"]: expand(each["path"], directories, _SUFFIXES)
        for each in layers
        if not each["optional"] or is_there(each["path"], directories, _SUFFIXES)
    }


def _read_local_chart(
    name: str, checksum: str | None, directories: Sequence[str], read_file: Callable[[str], bytes]
) -> Files:
    try:
        path = find(name, directories)
    except InputError as error:
        hint = "" if os.path.isabs(name) else ". For a chart in a repository, give that repository's URL as `helm.repo`"
        raise InputError(f"{error}{hint}") from None
    if checksum and os.path.isdir(path):
        raise InputError(f"{path}: is a directory, but `helm.checksum` applies only to an archive")
    return read_chart(path, lambda archive: verified(read_file(archive), checksum, archive))
