"""Read zones, and any rules in their properties, from GeoJSON."""

import hashlib
import json
import re
from datetime import date
from typing import IO, Any, NamedTuple

import shapely

from core import limits
from core.errors import InputError
from core.tables import open_text
from kb.manifests import split_tags
from kb.tree import name_key
from kb.types import TypeNames
from surveillance.models import Rule, Zone
from surveillance.zones.outlines import read_outline

FILE_BYTES = 64 * limits.MEGABYTE
NAME_PROPERTIES = ("name", "title", "objnam", "fullname", "label")
EVERY_VESSEL = {"all", "any", "vessel", "vessels", "allvessels"}
# PostgreSQL stores no null character, and UTF-8 has no half of a surrogate pair.
UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class NewZone(NamedTuple):
    """Not saved yet."""

    zone: Zone
    rules: list[Rule]


def read_zones(file: IO[bytes]) -> list[NewZone]:
    """All of the file's zones, or an error that names the first bad one."""
    return zones_in(read_json(file))


def read_json(file: IO[bytes]) -> Any:
    limits.check_size("The zone file", file.seek(0, 2), FILE_BYTES)
    try:
        with open_text(file) as text:
            return json.load(text, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        raise InputError(f"The zone file is not JSON: {error}.") from None
    except (RecursionError, ValueError):
        raise InputError("The zone file is nested too deeply, or has an absurd number.") from None


def zones_in(document: Any) -> list[NewZone]:
    match document:
        case {"type": "FeatureCollection", "features": [_, *_] as features}:
            pass
        case {"type": "Feature"}:
            features = [document]
        case {"type": "Polygon" | "MultiPolygon" | "GeometryCollection"}:
            features = [{"geometry": document}]
        case _:
            raise InputError("There are no zones here: a GeoJSON FeatureCollection is expected.")
    types, zones = TypeNames(), []
    for number, feature in enumerate(features, start=1):
        try:
            zones.append(_zone(feature, number, document.get("crs"), types))
        except InputError as error:
            raise InputError(f"Feature {number}: {error}") from None
        except RecursionError:
            raise InputError(f"Feature {number} is nested too deeply.") from None
    return zones


def _zone(feature: Any, number: int, crs: Any, types: TypeNames) -> NewZone:
    if not isinstance(feature, dict) or not isinstance(feature.get("properties") or {}, dict):
        raise InputError("It is not a GeoJSON Feature.")
    properties = _storable(feature.get("properties") or {})
    by_key = {key.lower(): value for key, value in properties.items()}
    names = (str(by_key.get(key) or "").strip() for key in NAME_PROPERTIES)
    name = next(filter(None, names), f"Zone {_storable(feature.get('id', number))}")[:200]
    outline = shapely.orient_polygons(read_outline(feature.get("geometry"), crs).normalize())
    zone = Zone(
        name=name,
        geometry=json.loads(shapely.to_geojson(outline)),
        digest=hashlib.sha256(name.encode() + outline.wkb).hexdigest(),
        properties={key: value for key, value in properties.items() if key != "rules"},
    )
    zone.box = outline.bounds
    return NewZone(zone, _rules(by_key, types))


def _rules(properties: dict[str, Any], types: TypeNames) -> list[Rule]:
    """`rules` as Shipsight exports them, or `forbidden` with the dates beside it."""
    if isinstance(properties.get("rules"), list):
        stated = properties["rules"]
        if not all(isinstance(rule, dict) and "type" in rule for rule in stated):
            raise InputError('Each of its rules must be like {"type": "tanker"}.')
    else:
        names = properties.get("forbidden") or []
        names = names if isinstance(names, list) else split_tags(str(names))
        stated = [properties | {"type": name} for name in names]
    rules = []
    for rule in stated:
        name = str(rule["type"] or "all")
        ship_type = None if name_key(name) in EVERY_VESSEL else types.find(name)
        if ship_type is None and name_key(name) not in EVERY_VESSEL:
            raise InputError(f"No type is called '{name[:100]}'.")
        starts_on, ends_on = _date(rule.get("starts_on")), _date(rule.get("ends_on"))
        if starts_on and ends_on and ends_on < starts_on:
            raise InputError("A rule ends before it starts.")
        rules.append(Rule(type=ship_type, starts_on=starts_on, ends_on=ends_on))
    return rules


def _date(value: Any) -> date | None:
    try:
        return date.fromisoformat(str(value)[:10].replace("/", "-")) if value else None
    except ValueError:
        raise InputError(f"'{str(value)[:100]}' is not a date like 2024-05-31.") from None


def _storable(value: Any) -> Any:
    if isinstance(value, dict):
        return {_storable(key): _storable(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_storable(inner) for inner in value]
    if isinstance(value, float) and abs(value) == float("inf"):
        return None
    return UNSTORABLE.sub("", value) if isinstance(value, str) else value
