"""Load what a search needs before the first one comes."""

import threading

from django.db import connection

_ready = threading.Event()


def warm_up() -> None:
    """Call it after forking: torch hangs in a child of a process that has used it."""
    from PIL import Image

    import lsa_engine
    from retrieval_api import catalogue, encoding

    encoding.embed_pictures([Image.new("RGB", (64, 64))])
    embedding = encoding.embed_text("a ship")
    lsa_engine.stem("ships")
    catalogue.current().model.reader.read("a ship", embedding)
    if not connection.in_atomic_block:
        connection.close()
    _ready.set()


def is_ready() -> bool:
    return _ready.is_set()
