"""Keep from annotators the text that could give an image's type away, such as `tanker/1.jpg`."""

from typing import Any

from core.models import User
from kb.models import Image

HINTS = ("caption", "source", "author", "aliases")


def neutral_name(image_id: int) -> str:
    return f"Image {image_id}"


def hide_hints(image: Image) -> Image:
    """Blank the hints of an image that is about to be shown, and will not be saved."""
    image.name = neutral_name(image.id)
    image.caption = image.source = image.author = ""
    return image


def without_hints(fields: dict[str, Any], user: User, id_field: str = "id") -> dict[str, Any]:
    """An image's serialised fields as the user may see them. The keys and their types stay."""
    if user.is_analyst:
        return fields
    blanks = {name: type(fields[name])() for name in HINTS if name in fields}
    return fields | blanks | {"name": neutral_name(fields[id_field])}
