"""Connection settings for a service: its addresses, TLS and token."""

import codecs
import ipaddress
import os
from dataclasses import dataclass, field
from pathlib import Path

import grpc

File = str | os.PathLike[str]


@dataclass(frozen=True)
class Server:
    """The address and credentials of a service. Files are reread for each connection.

    `address` is HOST:PORT, or a comma-separated list of replicas. If `tls` is None, TLS is used
    unless every address is loopback and no TLS option is set.
    """

    address: str
    token: str | None = field(default=None, repr=False)
    token_file: File | None = None  # Takes precedence over `token`.
    tls: bool | None = None
    ca_file: File | None = None  # None means grpcio's default root CAs.
    server_name: str | None = None  # The name expected in the certificate, if not the host.
    certificate_file: File | None = None
    key_file: File | None = None

    def __post_init__(self) -> None:
        for address in _split(self.address):
            host, _, port = address.rpartition(":")
            if not host or "/" in host or "@" in host or not port.isdecimal():
                raise ValueError("give the server as HOST:PORT, or set ROLLCALL_SERVER")
        if (self.certificate_file is None) != (self.key_file is None):
            raise ValueError("certificate_file and key_file must be given together")
        if self.tls is False and _has_tls_option(self):
            raise ValueError(
                "tls=False cannot be combined with TLS options; remove one or the other"
            )

    @classmethod
    def from_environment(cls, address: str | None = None) -> "Server":
        """Builds a Server from the ROLLCALL_* variables that the command line also reads."""

        def variable(name: str) -> str | None:
            return os.environ.get(f"ROLLCALL_{name}") or None

        return cls(
            address or variable("SERVER") or "",
            token=variable("TOKEN"),
            token_file=variable("TOKEN_FILE"),
            ca_file=variable("TLS_CA"),
            certificate_file=variable("TLS_CERT"),
            key_file=variable("TLS_KEY"),
        )


class Dialer:
    """Opens channels to a Server. Raises OSError or ValueError if its files are unusable."""

    def __init__(self, server: Server) -> None:
        self.addresses = _split(server.address)
        self._server_name = server.server_name
        self._credentials = None
        by_default = _has_tls_option(server) or not all(map(_is_loopback, self.addresses))
        if by_default if server.tls is None else server.tls:
            files = (server.ca_file, server.key_file, server.certificate_file)
            self._credentials = grpc.ssl_channel_credentials(*map(_read_pem, files))
        token = _read_token(server)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def open_channel(self, address: str) -> grpc.Channel:
        """Opens a channel that shares no state with earlier ones, so it skips their backoff."""
        can_fail_over = len(self.addresses) > 1
        options: dict[str, int | str] = {
            "grpc.use_local_subchannel_pool": 1,
            "grpc.enable_http_proxy": int(not _is_loopback(address)),
            "grpc.keepalive_time_ms": 2_000 if can_fail_over else 15_000,
            "grpc.keepalive_timeout_ms": 2_500 if can_fail_over else 13_000,
            "grpc.http2.max_pings_without_data": 0,
            "grpc.min_reconnect_backoff_ms": 3_000 if can_fail_over else 10_000,  # Connect timeout.
            "grpc.max_receive_message_length": 256 << 20,
        }
        if self._server_name:
            options["grpc.ssl_target_name_override"] = self._server_name
        if self._credentials is None:
            return grpc.insecure_channel(f"dns:///{address}", list(options.items()))
        return grpc.secure_channel(f"dns:///{address}", self._credentials, list(options.items()))


def _split(addresses: str) -> list[str]:
    return [address.strip() for address in addresses.split(",")]


def _has_tls_option(server: Server) -> bool:
    return any((server.ca_file, server.server_name, server.certificate_file))


def _is_loopback(address: str) -> bool:
    host = address.rpartition(":")[0].strip("[]")
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _read_text(path: File) -> str:
    """Reads UTF-8, or UTF-16 with a byte-order mark, which Windows tools often write."""
    data = Path(path).read_bytes()
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")


def _read_pem(path: File | None) -> bytes | None:
    if path is None:
        return None
    text = _read_text(path)
    if "-----BEGIN " not in text:
        raise ValueError(f"{path} is not in PEM format")
    return text.encode()


def _read_token(server: Server) -> str:
    try:
        text = server.token or "" if server.token_file is None else _read_text(server.token_file)
    except OSError as error:
        # The error omits the path, which may be a token that was passed by mistake.
        raise OSError(error.errno, f"cannot read the token file: {error.strerror}") from None
    token = text.strip()
    if (server.token_file is not None and not token) or not all("!" <= c <= "~" for c in token):
        raise ValueError("the token must be one word")
    return token
