"""Read a zone's rules from its feature's properties."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from typing import Any

from core.errors import InputError
from core.tables import day_order, is_missing, parse_date
from kb.importing.manifests import split_tags
from kb.types.tagset import TypeNames
from learning.names import name_key
from surveillance.models import Rule

EVERY_VESSEL = {"all", "any", "vessel", "vessels", "allvessels"}
# As `name_key` gives them, best first. A Shapefile cuts a field's name to ten characters.
STARTS = ("startson", "startdate", "validfrom", "start", "from", "begin")
ENDS = ("endson", "enddate", "validuntil", "validunti", "validto", "end", "until", "to")
GDAL_LIST = re.compile(r"\(\d+:(.*)\)")  # A list, in a format that has none.


class RuleReader:
    """For one file, whose dates together may show whether the day or the month comes first."""

    def __init__(self, all_properties: Iterable[dict[str, Any]]) -> None:
        self._types = TypeNames()
        self._day_first = day_order(_date_texts(all_properties))

    def read(self, properties: dict[str, Any]) -> tuple[list[Rule], set[str]]:
        """The rules, and the properties that they came from.

        Those are `rules` as Shipsight exports them, or `forbidden` with the dates beside it.
        """
        key = _key(properties, ("rules",))
        if isinstance(stated := _decoded(properties.get(key)), list):
            if not all(isinstance(rule, dict) and "type" in rule for rule in stated):
                raise InputError('Each of its rules must be like {"type": "tanker"}.')
            return [self._rule(rule["type"], rule) for rule in stated], {key}
        key = _key(properties, ("forbidden",))
        names = _decoded(properties.get(key)) or []
        names = names if isinstance(names, list) else split_tags(str(names))
        dates = {_key(properties, STARTS), _key(properties, ENDS)} if names else set()
        return [self._rule(name, properties) for name in names], {key, *dates}

    def _rule(self, forbidden: Any, dates: dict[str, Any]) -> Rule:
        name = str(forbidden or "all")
        ship_type = None if name_key(name) in EVERY_VESSEL else self._types.find(name)
        if ship_type is None and name_key(name) not in EVERY_VESSEL:
            raise InputError(f"No type is called '{name[:100]}'.")
        starts_on, ends_on = self._date(dates, STARTS), self._date(dates, ENDS)
        if starts_on and ends_on and ends_on < starts_on:
            raise InputError("A rule ends before it starts.")
        return Rule(type=ship_type, starts_on=starts_on, ends_on=ends_on)

    def _date(self, properties: dict[str, Any], names: tuple[str, ...]) -> date | None:
        if not (key := _key(properties, names)) or not properties[key]:
            return None
        try:
            return parse_date(str(properties[key])[:100], self._day_first)
        except InputError as error:
            raise InputError(f"{key}: {error}") from None


def _key(properties: dict[str, Any], names: tuple[str, ...]) -> str:
    """The property with the best of these names and a value; empty if there is none."""
    keys = {
        name_key(key): key
        for key, value in properties.items()
        if value is not None and not (isinstance(value, str) and is_missing(value))
    }
    return next((keys[name] for name in names if name in keys), "")


def _date_texts(all_properties: Iterable[dict[str, Any]]) -> Iterator[str]:
    for properties in all_properties:
        for names in (STARTS, ENDS):
            if isinstance(text := properties.get(_key(properties, names)), str):
                yield text


def _decoded(value: Any) -> Any:
    """Formats without lists hold one as text."""
    if isinstance(value, str):
        if listed := GDAL_LIST.fullmatch(value):
            return listed[1]
        if value.startswith("["):
            with suppress(ValueError):
                return json.loads(value)
    return value
