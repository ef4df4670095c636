"""The operator's e-mail address or URL, which Wikimedia wants in each client's user agent."""

import re
from contextlib import suppress

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import EmailValidator, URLValidator

from core import limits
from core.errors import InputError
from core.models import Contact

CHARACTERS = 200
WHY = (
    "Wikimedia allows 200 requests a minute to those who give an e-mail address or URL, "
    "and 10 to others."
)


def current() -> str:
    """The remembered contact, or else SHIPSIGHT_CONTACT. Empty if neither is a way to reach us."""
    text = Contact.objects.values_list("text", flat=True).first() or settings.CONTACT
    return text if _holds_an_address(text) else ""


def checked(text: str) -> str:
    """The text on one line. Raises InputError unless it is blank or holds an address."""
    limits.check_length("The contact", text, CHARACTERS)
    text = " ".join(text.split())
    if text and not (text.isprintable() and _holds_an_address(text)):
        raise InputError(
            "The contact must be an e-mail address, or a URL that starts with https:// or http://."
        )
    return text


def remember(text: str) -> None:
    """Use this contact from now on. A blank one goes back to SHIPSIGHT_CONTACT."""
    text = checked(text)
    if text in ("", settings.CONTACT):
        Contact.objects.all().delete()
    else:
        Contact.objects.update_or_create(id=1, defaults={"text": text})


def _holds_an_address(text: str) -> bool:
    for word in re.split(r"mailto:|[\s<>(),;]", text):
        for validate in (EmailValidator(allowlist=[]), URLValidator(["http", "https"])):
            with suppress(ValidationError):
                validate(word)
                return True
    return False
