"""Run `helm template`, with the relay as its cluster, and turn its failures into errors without secret values."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Iterable, Sequence

from ...cluster.errors import Cause, ClusterError
from ...cluster.session import Session
from ...common.errors import InputError, SlipwayError
from ...common.objects import Json, dig, mappings
from ...common.redaction import secret_values
from ...common.text import one_line
from .files import Files, pack
from .program import Helm, HelmError
from .relay import is_absence, relay_to
from .values import as_yaml, mask
from .view import View

_NOT_SERVED = re.compile(r"no matches for kind|error calling lookup: unable to get apiresource")
_NOISE = re.compile(r"\A.*?^Error: |\s*Use --debug flag to render out invalid YAML", re.DOTALL | re.MULTILINE)
# Helm may quote the whole object, with passwords that were generated or looked up, and does not name its template.
_UNREADABLE = re.compile(r"unable to build kubernetes objects")
_QUOTED_OBJECT = re.compile(r" in '\{.*", re.DOTALL)


class UnreadableObjectError(InputError):
    """The templates rendered, but produced something that Helm cannot read as an object."""


def template(
    helm: Helm, session: Session | None, name: str, files: Files, values: Json, flags: Sequence[str], view: View
) -> str:
    # The user's settings could name another cluster, identity or namespace.
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("HELM_", "KUBE"))}
    archive = helm.write("chart.tgz", pack(files))
    looked_up: set[str] = set()

    def show(live: Json) -> Json | None:
        looked_up.update(secret_values(live))
        return view.show(live)

    with relay_to(session.client, view._replace(show=show)) if session else contextlib.nullcontext() as relay:
        environment["KUBECONFIG"] = helm.write("kubeconfig", relay.kubeconfig() if relay else b"")
        # The task's client limits the requests already.
        environment["HELM_QPS"] = environment["HELM_BURST_LIMIT"] = "1000"
        try:
            return helm.run(["template", *flags, archive, "--values=-"], environment, as_yaml(values))
        except HelmError as error:
            output = _NOISE.sub("", str(error))
            output = output.replace(relay.url, relay.client.connection.server) if relay else output
            known = {"given": values, "looked up": list(looked_up)}
            raise _classify_error(output, relay.failure if relay else None, f"chart {name}", known) from None


def release_flags(release: str, namespace: str, *, is_upgrade: bool = False) -> list[str]:
    flags = [release, f"--namespace={namespace}"]
    return [*flags, "--is-upgrade"] if is_upgrade else flags


def checked_flags(helm: Helm) -> list[str]:
    # The API server validates the fields when they are applied, and `adopt` decides who owns an object.
    flags = ["--dry-run=server", "--take-ownership", "--disable-openapi-validation"]
    return [*flags, "--validate"] if helm.major == 3 else flags


def capability_flags(kube_version: str, served: Sequence[str], extra_crds: Sequence[Json]) -> list[str]:
    names = api_names(served, extra_crds)
    return [f"--kube-version={kube_version}", *(f"--api-versions={name}" for name in sorted(names) if name)]


def api_names(served: Iterable[str], extra_crds: Sequence[Json]) -> set[str]:
    """Return the names that `.Capabilities.APIVersions` has: each API version, alone and with each of its kinds."""
    names = set(served)
    for crd in extra_crds:
        versions = (each.get("name") for each in mappings(crd, "spec", "versions") if each.get("served"))
        names.update(f"{dig(crd, 'spec', 'group')}/{each}/{dig(crd, 'spec', 'names', 'kind')}" for each in versions)
    return names | {name.rpartition("/")[0] for name in names if name.rpartition("/")[2][:1].isupper()}


def _classify_error(output: str, failure: SlipwayError | None, place: str, values: Json) -> SlipwayError:
    if failure and not is_absence(failure):
        lookup = re.search(r"[\w./-]+/templates/[\w./-]+:\d+", output)
        message = f"{f'chart {lookup[0]}' if lookup else place}: Helm cannot read from the cluster: {failure}"
        return ClusterError(failure.cause, message) if isinstance(failure, ClusterError) else InputError(message)
    message = f"{place}: {one_line(mask(_QUOTED_OBJECT.sub('', output), values), 2000)}"
    if _NOT_SERVED.search(output):
        return ClusterError(Cause.KIND_NOT_SERVED, message)
    return UnreadableObjectError(message) if _UNREADABLE.search(output) else InputError(message)
