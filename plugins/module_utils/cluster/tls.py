"""Build TLS contexts for the API server, proxies and downloads, without leaving a key on disk."""

from __future__ import annotations

import contextlib
import ssl
import tempfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..common.errors import InputError

# OpenSSL's flag, for which Python has a name only from 3.10.
_PARTIAL_CHAIN = 0x80000


class KeyPair(NamedTuple):
    certificate: bytes
    key: bytes


class _ProxyContext(ssl.SSLContext):
    """urllib3 1.26 passes on no name for a proxy at an IP address, and its certificate needs one to be checked by."""

    def wrap_socket(self, sock: Any, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        return super().wrap_socket(sock, *arguments, **{"server_hostname": sock.getpeername()[0], **options})


def tls_context(*, authority: bytes | None, verify: bool, key_pair: KeyPair | None) -> ssl.SSLContext:
    # `create_default_context` turns on strict X.509 checks from Python 3.13, and those reject the
    # certificates of older clusters that kubectl accepts.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    _set_trust(context, authority, verify=verify)
    if key_pair:
        _load_key_pair(context, key_pair)
    return context


def proxy_tls_context(*, authority: bytes | None, verify: bool) -> ssl.SSLContext:
    """Return a context that trusts the cluster's authority, as kubectl does, and the system's too."""
    context = _ProxyContext(ssl.PROTOCOL_TLS_CLIENT)
    _set_trust(context, authority, verify=verify)
    if authority:
        context.load_default_certs()
    return context


def download_tls_context(authority: bytes | None, name: str) -> ssl.SSLContext:
    """Return a context that trusts the system's authorities, and the one that is given for the download of `name`."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    _set_trust(context, authority, verify=True, whose=f"{name}: the")
    if authority:
        context.load_default_certs()
    return context


def _set_trust(context: ssl.SSLContext, authority: bytes | None, *, verify: bool, whose: str = "the cluster's") -> None:
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    # Go trusts any certificate in the bundle, not only self-signed ones.
    context.verify_flags |= _PARTIAL_CHAIN
    if not verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    elif authority is None:
        context.load_default_certs()
    else:
        try:
            context.load_verify_locations(cadata=authority.decode("ascii", "ignore"))
        except (ssl.SSLError, ValueError):
            raise InputError(f"{whose} certificate authority is not a PEM certificate") from None


def _load_key_pair(context: ssl.SSLContext, key_pair: KeyPair) -> None:
    with _nameless_file(key_pair.certificate) as certificate, _nameless_file(key_pair.key) as key:
        try:
            # Without a password OpenSSL would prompt for one and hang the task.
            context.load_cert_chain(certificate, key, password="")
        except ssl.SSLError:
            raise InputError("the client certificate and key are not a matching, unencrypted PEM pair") from None


@contextlib.contextmanager
def _nameless_file(content: bytes) -> Iterator[str]:
    """Yield a path to the content, since `ssl` loads keys only from paths. Even SIGKILL leaves no file behind."""
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.flush()
        file.seek(0)
        yield f"/dev/fd/{file.fileno()}"
