"""Where people reach this installation, for the links that commands print."""

from django.conf import settings

from core.errors import InputError

DEFAULT_BIND = "127.0.0.1:8000"
LAST_ADDRESS = settings.HOME / "address"


def split_bind(bind: str) -> tuple[str, int]:
    host, _, port = bind.rpartition(":")
    if not port.isdecimal() or not 0 < int(port) < 2**16:
        raise InputError(f"'{bind}' is not HOST:PORT, such as {DEFAULT_BIND}.")
    return host.strip("[]") or "127.0.0.1", int(port)


def remember(host: str, port: int) -> None:
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    LAST_ADDRESS.write_text(f"[{host}]:{port}" if ":" in host else f"{host}:{port}")


def public_url() -> str:
    """SHIPSIGHT_URL, or else the address that `serve` last listened or was published on."""
    last = LAST_ADDRESS.read_text() if LAST_ADDRESS.exists() else DEFAULT_BIND
    return settings.PUBLIC_URL or f"http://{last}"
