"""Get a token from a kubeconfig's `auth-provider` (OIDC or GCP), through the `kubernetes` library."""

from __future__ import annotations

import os
import tempfile
import time

from ..errors import InputError
from ..libraries import missing_library, yaml
from ..objects import Json, canonical_json, dig
from ..redaction import distinctive, redact
from ..text import one_line
from .credentials import Credential, bearer
from .kubeconfig import ConfigFile, Section

# The library renews a token five minutes before it expires, so asking it every minute is often enough.
_LIFETIME = 60


def from_auth_provider(user: Section, *, persist: bool) -> Credential:
    # Importing the library takes longer than a whole unchanged run, so only those who need it pay.
    try:
        from kubernetes.client import Configuration
        from kubernetes.config.kube_config import KubeConfigLoader
    except ImportError:
        raise missing_library("kubernetes") from None

    provider = user.values["auth-provider"]
    place = f"{user.file.name}: the auth-provider {provider.get('name')!r} of user {user.name!r}"
    before = canonical_json(provider)
    configuration = Configuration()
    try:
        KubeConfigLoader(_config_with_only(provider)).load_and_set(configuration)
    except Exception as error:  # The library passes on whatever its OAuth and HTTP clients raise.
        settings = dig(provider, "config") or {}
        secrets = distinctive(str(value) for key, value in settings.items() if "token" in key or "secret" in key)
        raise InputError(f"{place} failed: {one_line(redact(str(error), secrets))}") from None
    header = next(iter(configuration.api_key.values()), None)
    if not header:
        raise InputError(f"{place} gave no token")
    if persist and user.file.on_disk and canonical_json(provider) != before:
        _save(user.file)
    return Credential(bearer(header.removeprefix("Bearer "), place), expires=time.time() + _LIFETIME)


def _config_with_only(provider: Json) -> Json:
    """Given keys or certificates, the library would copy them to temporary files that outlive the task."""
    return {
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": {}}],
        "users": [{"name": "only", "user": {"auth-provider": provider}}],
    }


def _save(file: ConfigFile) -> None:
    """Replace the file in one step, so that a reader never finds half of it."""
    path = os.path.realpath(file.name)
    try:
        with tempfile.NamedTemporaryFile("w", dir=os.path.dirname(path), delete=False, encoding="utf-8") as fresh:
            yaml.safe_dump(file.content, fresh, sort_keys=False)
        os.replace(fresh.name, path)
    except OSError as error:
        raise InputError(f"{file.name}: cannot save the renewed token: {error.strerror}") from None
