"""Get a token from a kubeconfig's `auth-provider` (OIDC or GCP), through the `kubernetes` library."""

from __future__ import annotations

import base64
import os
import ssl
import tempfile
import time

from ..common.errors import InputError
from ..common.files import read
from ..common.libraries import missing_library, yaml
from ..common.objects import Json
from ..common.redaction import distinctive, redact
from ..common.text import one_line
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
    if not isinstance(provider.get("config") or {}, dict):
        raise InputError(f"{place}: `config` must be a mapping")
    given = provider["config"] = provider.get("config") or {}
    before = _completed_for_oidc(Section(given, user.name, user.file)) if provider.get("name") == "oidc" else given
    settings, configuration = dict(before), Configuration()
    try:
        KubeConfigLoader(_config_with_only({**provider, "config": settings})).load_and_set(configuration)
    except Exception as error:  # The library passes on whatever its OAuth and HTTP clients raise.
        secrets = distinctive(str(value) for key, value in settings.items() if "token" in key or "secret" in key)
        raise InputError(f"{place} failed: {one_line(redact(str(error), secrets))}") from None
    header = next(iter(configuration.api_key.values()), None)
    if not header:
        raise InputError(f"{place} gave no token")
    renewed = {key: value for key, value in settings.items() if value != before.get(key)}
    given.update(renewed)
    if persist and user.file.on_disk and renewed:
        _save(user.file)
    return Credential(bearer(header.removeprefix("Bearer "), place), expires=time.time() + _LIFETIME)


def _completed_for_oidc(settings: Section) -> Json:
    """Add a client secret, which the library demands, and an authority, without which it would verify nothing."""
    from certifi import where

    authority = settings.file_or_data("idp-certificate-authority")
    authority = authority or read(ssl.get_default_verify_paths().cafile or where())
    encoded = base64.b64encode(authority).decode()
    return {"client-secret": "", **settings.values, "idp-certificate-authority-data": encoded}


def _config_with_only(provider: Json) -> Json:
    """Return a kubeconfig without keys or certificates, which the library would copy to lasting temporary files."""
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
