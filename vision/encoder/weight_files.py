"""Where an encoder's files are, and what identifies it. Imports neither torch nor transformers."""

import hashlib
import os
from pathlib import Path

# The hub client reads this when it is imported. Shipsight reports nothing to anyone.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")

DEFAULT_ENCODER = "google/siglip2-base-patch16-224"
NEEDED_FILES = ["*.json", "*.safetensors", "*.model", "*.txt"]
FINGERPRINT_BYTES = 1 << 20


class EncoderError(Exception):
    """The encoder cannot be found, fetched or used. The message says what to do."""


def _is_complete(folder: Path) -> bool:
    named = ("config.json", "preprocessor_config.json", "tokenizer.json")
    return all((folder / name).is_file() for name in named) and any(folder.glob("*.safetensors"))


def find(name: str) -> Path | None:
    """The folder that holds the encoder, or None if it has not been fetched. Uses no network."""
    folder = Path(name).expanduser()
    if folder.is_dir():
        if not _is_complete(folder):
            raise EncoderError(
                f"The encoder folder {name} needs config.json, preprocessor_config.json, "
                "tokenizer.json and weights in a .safetensors file."
            )
        return folder

    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.utils import validate_repo_id

    try:
        validate_repo_id(name)
    except ValueError:
        raise EncoderError(f"The encoder {name} is neither a folder nor a hub name.") from None
    config = try_to_load_from_cache(name, "config.json")
    if isinstance(config, str) and _is_complete(Path(config).parent):
        return Path(config).parent
    return None


def fetch(name: str) -> Path:
    """The encoder's folder, downloaded with a progress bar unless it is here already."""
    if folder := find(name):
        return folder

    from huggingface_hub import snapshot_download

    try:
        folder = Path(snapshot_download(name, allow_patterns=NEEDED_FILES))
    except Exception as error:  # The hub's errors have no common base across its transports.
        cause = str(error).strip().partition("\n")[0]
        raise EncoderError(
            f"The encoder {name} could not be downloaded ({cause}). "
            "On a closed network, set SHIPSIGHT_ENCODER to a folder that holds a copy."
        ) from error
    if not _is_complete(folder):
        raise EncoderError(f"{name} is not an image and text encoder with safetensors weights.")
    return folder


def fingerprint(folder: Path) -> str:
    """A short key that is the same for every copy of an encoder, and differs between encoders.

    It samples the weights at several places: hashing gigabytes would slow every start.
    """
    digest = hashlib.sha256((folder / "preprocessor_config.json").read_bytes())
    for path in sorted(folder.glob("*.safetensors")):
        size = path.stat().st_size
        digest.update(str(size).encode())
        with path.open("rb") as weights:
            for eighth in range(9):
                weights.seek(max(0, (size - FINGERPRINT_BYTES) * eighth // 8))
                digest.update(weights.read(FINGERPRINT_BYTES))
    return digest.hexdigest()[:16]
