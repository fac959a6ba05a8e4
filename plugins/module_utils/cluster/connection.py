"""From options, environment variables and kubeconfig to one description of how to reach the cluster."""

from __future__ import annotations

import base64
import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from urllib.parse import quote, urlsplit

from ..common.errors import InputError
from ..common.files import read
from ..common.libraries import urllib3
from ..common.objects import Json
from ..common.redaction import printable_url
from .auth_provider import from_auth_provider
from .credentials import Credential, CredentialSource, bearer, from_token_file
from .env_options import with_environment
from .exec_plugin import from_exec_plugin
from .kubeconfig import INLINE_NAME, NO_SECTION, ConfigFile, KubeContext, Section, choose_context, read_config
from .proxy import proxy_for
from .tls import KeyPair

_SERVICE_ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"
_DEFAULT_KUBECONFIG = "~/.kube/config"


@dataclass(frozen=True)
class Connection:
    server: str
    context: str | None
    namespace: str
    authority: bytes | None
    verify: bool
    server_name: str | None
    key_pair: KeyPair | None
    credential_source: CredentialSource
    impersonation: list[tuple[str, str]]
    proxy: str | None
    proxy_headers: dict[str, str]
    compression: bool
    request_timeout: float

    @property
    def route(self) -> tuple[object, ...]:
        """Return what tells this cluster from another at the same address, as behind a tunnel or a proxy."""
        return self.server, self.server_name, self.authority, self.proxy


def resolve_connection(given: Json) -> Connection:
    options = with_environment(given)
    context = _find_context(options)
    cluster, user = context.cluster, context.user
    server = _server_url(options["host"], cluster)
    # As in kubectl, a kubeconfig's credentials never travel in the clear.
    trusted_user = user if server.startswith("https:") else NO_SECTION
    key_pair = _key_pair(options, trusted_user)
    verify = options["validate_certs"]
    if verify is None:
        verify = bool(options["ca_cert"]) or not cluster.values.get("insecure-skip-tls-verify")
    proxy_headers = {key: value for key, value in (options["proxy_headers"] or {}).items() if value}
    connection = Connection(
        server=server,
        context=context.name,
        namespace=context.namespace or "default",
        authority=_pem(options, "ca_cert", cluster, "certificate-authority") if verify else None,
        verify=verify,
        server_name=None if options["host"] else cluster.values.get("tls-server-name"),
        key_pair=key_pair,
        credential_source=CredentialSource(Credential),
        impersonation=_impersonation(options, user),
        proxy=_proxy(options, cluster, server),
        proxy_headers=urllib3.make_headers(**proxy_headers),
        compression=not cluster.values.get("disable-compression"),
        request_timeout=options["request_timeout"],
    )
    return replace(connection, credential_source=_credential_source(options, trusted_user, cluster, connection))


def _has_own_identity(options: Json) -> bool:
    return any(options[key] for key in ("api_key", "username", "client_cert"))


def _find_context(options: Json) -> KubeContext:
    kubeconfig = options["kubeconfig"]
    if not kubeconfig and not options["context"] and options["host"] and _has_own_identity(options):
        return KubeContext(NO_SECTION, NO_SECTION)
    named = kubeconfig or os.environ.get("KUBECONFIG")
    files = _config_files(named or _DEFAULT_KUBECONFIG)
    if files:
        needs_user = not _has_own_identity(options)
        return choose_context(files, options["context"], required=not options["host"], needs_user=needs_user)
    # Going on to the in-cluster ServiceAccount here would change a cluster that the user did not name.
    if named:
        shown = named if isinstance(named, str) else ", ".join(named)
        raise InputError(f"{shown}: no such file, named by {'`kubeconfig`' if kubeconfig else 'KUBECONFIG'}")
    if options["context"]:
        raise InputError(
            f"the context {options['context']!r} needs a kubeconfig, and there is no {_DEFAULT_KUBECONFIG}"
        )
    if options["host"]:
        return KubeContext(NO_SECTION, NO_SECTION)
    if os.environ.get("KUBERNETES_SERVICE_HOST") and os.path.exists(f"{_SERVICE_ACCOUNT}/token"):
        return _in_cluster()
    raise InputError(
        "No cluster to connect to: `kubeconfig`, `host` and KUBECONFIG are not set, "
        f"there is no {_DEFAULT_KUBECONFIG}, and this is not a pod with a service account"
    )


def _config_files(kubeconfig: Any) -> list[ConfigFile]:
    if isinstance(kubeconfig, dict):
        # The action plugin hands over what it decrypted together with where it came from.
        decrypted = kubeconfig.get("decrypted_file")
        return [ConfigFile(*decrypted) if decrypted else ConfigFile(INLINE_NAME, kubeconfig)]
    if isinstance(kubeconfig, list):
        return [file for item in kubeconfig for file in _config_files(item)]
    paths = [os.path.expanduser(path) for path in kubeconfig.split(os.pathsep) if path]
    return [read_config(path) for path in paths if os.path.lexists(path) or _is_hidden_from_us(path)]


def _is_hidden_from_us(path: str) -> bool:
    """Such a file should fail with "permission denied" rather than pass for missing."""
    try:
        os.stat(path)
    except OSError as error:
        return isinstance(error, PermissionError)
    return False


def _in_cluster() -> KubeContext:
    host = os.environ["KUBERNETES_SERVICE_HOST"]
    server = f"https://{f'[{host}]' if ':' in host else host}:{os.environ.get('KUBERNETES_SERVICE_PORT', '443')}"
    file = ConfigFile("the pod's service account", {}, _SERVICE_ACCOUNT)
    namespace = f"{_SERVICE_ACCOUNT}/namespace"
    return KubeContext(
        Section({"server": server, "certificate-authority": "ca.crt"}, "in-cluster", file),
        Section({"tokenFile": "token"}, "in-cluster", file),
        read(namespace).decode().strip() if os.path.exists(namespace) else None,
    )


def _server_url(host: str | None, cluster: Section) -> str:
    server = host or cluster.values.get("server")
    if not server:
        raise InputError(f"{cluster.file.name}: cluster {cluster.name!r} has no `server`")
    url = server.strip().rstrip("/")
    # kubectl takes a kubeconfig's bare address for plain HTTP.
    url = url if "://" in url else f"{'https' if host else 'http'}://{url}"
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and urllib3.util.parse_url(url).host and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise InputError(f"the API server's address {printable_url(url)!r} is not a valid http or https URL")
    return printable_url(url)


def _pem(options: Json, option: str, section: Section, key: str) -> bytes | None:
    if not options[option]:
        return section.file_or_data(key)
    if "-----BEGIN" in options[option]:
        raise InputError(f"`{option}` must be the path of a file, not its content")
    try:
        return read(os.path.expanduser(options[option]))
    except InputError as error:
        raise InputError(f"`{option}`: {error}") from None


def _key_pair(options: Json, user: Section) -> KeyPair | None:
    # The server prefers a certificate to a token, so the kubeconfig's would override the task's identity.
    if (options["api_key"] or options["username"]) and not options["client_cert"]:
        return None
    certificate = _pem(options, "client_cert", user, "client-certificate")
    key = _pem(options, "client_key", user, "client-key")
    if certificate is None and key is None:
        return None
    if certificate is None or key is None:
        raise InputError("a client certificate and its key must be given together")
    return KeyPair(certificate, key)


def _credential_source(options: Json, user: Section, cluster: Section, connection: Connection) -> CredentialSource:
    values = user.values
    if _has_own_identity(options):
        values = {"token": options["api_key"], "username": options["username"], "password": options["password"]}
    token_file = user.path("tokenFile") if "tokenFile" in values else None
    if token_file and (os.path.exists(token_file) or not values.get("token")):
        return CredentialSource(partial(from_token_file, token_file))
    if values.get("token"):
        authorization = bearer(values["token"], "`api_key`" if options["api_key"] else user.file.name)
        return CredentialSource(partial(Credential, authorization))
    if values.get("username"):
        pair = f"{values['username']}:{values.get('password') or ''}"
        return CredentialSource(partial(Credential, f"Basic {base64.b64encode(pair.encode()).decode()}"))
    if values.get("exec") and not connection.key_pair:
        return from_exec_plugin(user, cluster, connection.route, may_reuse=options["reuse_credentials"] is not False)
    if values.get("auth-provider"):
        return CredentialSource(partial(from_auth_provider, user, persist=bool(options["persist_config"])))
    return CredentialSource(Credential)


def _impersonation(options: Json, user: Section) -> list[tuple[str, str]]:
    inherited = {} if options["impersonate_user"] else user.values
    name = options["impersonate_user"] or inherited.get("as")
    groups = options["impersonate_groups"] or inherited.get("as-groups") or ()
    if not name:
        if groups:
            raise InputError("`impersonate_groups` needs `impersonate_user`")
        return []
    headers = [("Impersonate-User", name), *(("Impersonate-Group", str(group)) for group in groups)]
    if inherited.get("as-uid"):
        headers.append(("Impersonate-Uid", inherited["as-uid"]))
    for key, values in (inherited.get("as-user-extra") or {}).items():
        headers.extend((f"Impersonate-Extra-{quote(key, safe='')}", str(value)) for value in values or ())
    if not all(value.isprintable() for _header, value in headers):
        raise InputError("a user or group to impersonate has a line break or a control character")
    # Python sends headers as Latin-1, and the server reads them as UTF-8.
    return [(header, value.encode().decode("latin-1")) for header, value in headers]


def _proxy(options: Json, cluster: Section, server: str) -> str | None:
    if not options["proxy"] and cluster.values.get("proxy-url"):
        # As in kubectl, the environment's NO_PROXY does not overrule the kubeconfig.
        return proxy_for(server, proxy=cluster.values["proxy-url"], no_proxy=options["no_proxy"] or "")
    return proxy_for(server, proxy=options["proxy"], no_proxy=options["no_proxy"])
