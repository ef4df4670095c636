"""Read settings from the environment, and refuse bad ones by name."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import platformdirs
from django.core.exceptions import ImproperlyConfigured

from shipsight import databases


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def choice(name: str, choices: Sequence[str]) -> str:
    """One of `choices`; the first is the default."""
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} is '{value}'; use one of: {', '.join(choices)}.")
    return value


def flag(name: str) -> bool:
    return choice(name, ("0", "1", "false", "true", "no", "yes")) in ("1", "true", "yes")


def count(name: str, default: int) -> int:
    value = text(name, str(default))
    if not value.isdecimal() or int(value) < 1:
        raise ImproperlyConfigured(f"{name} is '{value}'; use a whole number above zero.")
    return int(value)


def url(name: str, schemes: Sequence[str] = ("http", "https"), default: str = "") -> str:
    return _checked_url(name, text(name, default), schemes)


def urls(name: str, default: str) -> list[str]:
    """HTTP addresses, separated by commas or spaces."""
    values = text(name, default).replace(",", " ").split()
    return [_checked_url(name, value, ("http", "https")) for value in values]


def _checked_url(name: str, value: str, schemes: Sequence[str]) -> str:
    try:
        parts = urlsplit(value)
    except ValueError:  # Its message may quote a password.
        raise ImproperlyConfigured(f"{name} is not a URL.") from None
    if value and parts.scheme not in schemes:
        raise ImproperlyConfigured(f"{name} must start with {schemes[0]}://")
    if parts.scheme in ("http", "https", "s3") and not parts.hostname:
        raise ImproperlyConfigured(f"{name} names nothing after {parts.scheme}://")
    return value


def origin(name: str) -> str:
    value = url(name).rstrip("/").lower()
    if urlsplit(value).path:
        raise ImproperlyConfigured(f"{name} has a path, but Shipsight needs a host of its own.")
    # Browsers leave a default port out of the origin that they send with a form.
    return value.removesuffix(":443" if value.startswith("https:") else ":80")


def data_folder() -> Path:
    home = Path(text("SHIPSIGHT_HOME") or platformdirs.user_data_dir("shipsight", appauthor=False))
    home = home.expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "tmp").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"The data folder {home} cannot be used ({error.strerror}). Set SHIPSIGHT_HOME."
        ) from error
    return home


def secret_key(home: Path) -> str:
    """The operator's key, or else one that is generated once and kept in the data folder."""
    if key := text("SHIPSIGHT_SECRET_KEY"):
        return key
    path = home / "secret_key"
    if not path.exists():
        from filelock import FileLock

        with FileLock(home / "secret_key.lock"):
            if not path.exists():
                draft = path.with_suffix(".new")
                draft.touch(mode=0o600)
                draft.write_text(secrets.token_urlsafe(50))
                draft.replace(path)
    return path.read_text().strip()


def database(home: Path) -> dict[str, Any]:
    if address := url("DATABASE_URL", ("postgres", "postgresql")):
        return databases.postgresql(address)
    return databases.sqlite(home / "shipsight.sqlite3")


def file_storage(home: Path) -> dict[str, Any]:
    if not (address := url("SHIPSIGHT_S3_URL", ("s3",))):
        return {"BACKEND": "core.storage.DurableStorage", "OPTIONS": {"location": home / "files"}}
    bucket = urlsplit(address)
    return {
        "BACKEND": "storages.backends.s3.S3Storage",
        "OPTIONS": {
            "bucket_name": bucket.netloc,
            "location": bucket.path.strip("/"),
            "max_memory_size": 16 * 2**20,
        },
    }
