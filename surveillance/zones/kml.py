"""KML placemarks as GeoJSON features.

GDAL's KML drivers drop, without a word, a placemark's `Data` where it also has `SchemaData`, and
any `SimpleData` that no schema declares. A rule could be among them, so the XML is read here.
"""

import re
from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from core.errors import InputError
from core.tables import Unused
from surveillance.zones.features import Feature

TEXT_PROPERTIES = ("name", "description", "TimeStamp/when")
OTHER_GEOMETRIES = ("Point", "LineString", "Track", "Model")
OTHER_FEATURES = {
    "NetworkLink": "Links to other files are not followed.",
    "GroundOverlay": "It is a picture, not a polygon.",
}


def kml_features(file: IO[bytes], unused: Unused) -> Iterator[Feature]:
    """The placemarks of every folder."""
    root = _parse(file)
    if root.tag not in ("kml", "Document", "Folder", "Placemark"):
        raise InputError("The zone file is XML, but not KML.")
    for tag, reason in OTHER_FEATURES.items():
        for element in root.iter(tag):
            unused.add_row(f"{tag} '{element.findtext('name', '')[:100]}'", reason)
    dates = _dates(root)
    for placemark in root.iter("Placemark"):
        parts: list[dict[str, Any]] = [
            {"type": "Polygon", "coordinates": _rings(polygon)}
            for polygon in placemark.iter("Polygon")
        ]
        parts += [{"type": part.tag} for part in placemark.iter() if part.tag in OTHER_GEOMETRIES]
        properties = _properties(placemark, dates.get(placemark, []))
        yield Feature({"type": "GeometryCollection", "geometries": parts}, properties)


def _dates(root: Element) -> dict[Element, list[Element]]:
    """Each placemark's `begin` and `end`. One without a TimeSpan inherits its nearest folder's."""
    dates: dict[Element, list[Element]] = {}
    pending: list[tuple[Element, list[Element]]] = [(root, [])]
    while pending:
        element, inherited = pending.pop()
        dates[element] = element.findall("TimeSpan/*") or inherited
        if element.tag != "Placemark":
            pending += [(child, dates[element]) for child in element]
    return dates


def _parse(file: IO[bytes]) -> Element:
    """Without namespaces: KML has had several, and ArcGIS uses a prefix that it never declares."""

    def refuse_entities(*_: Any) -> None:
        raise InputError("The zone file declares XML entities, which KML has no use for.")

    tree, parser = TreeBuilder(), expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attrs: tree.start(tag.rpartition(":")[2], attrs)
    parser.EndElementHandler = lambda tag: tree.end(tag.rpartition(":")[2])
    parser.CharacterDataHandler = tree.data
    parser.EntityDeclHandler = refuse_entities
    try:
        parser.Parse(file.read().lstrip(), True)
    except (expat.ExpatError, LookupError, ValueError) as error:
        raise InputError(f"The zone file is not well-formed KML: {error}.") from None
    return tree.close()


def _rings(polygon: Element) -> list[list[list[str]]]:
    """The outer ring, then the holes. People often put a space after a position's commas."""
    return [
        [position.split(",") for position in re.sub(" ?, ?", ",", text).split()]
        for boundary in ("outerBoundaryIs", "innerBoundaryIs")
        for ring in polygon.iterfind(f"{boundary}/LinearRing/coordinates")
        if (text := " ".join((ring.text or "").split()))
    ]


def _properties(placemark: Element, dates: list[Element]) -> dict[str, str]:
    texts = [(data.get("name", ""), data.findtext("value")) for data in placemark.iter("Data")]
    texts += [(data.get("name", ""), data.text) for data in placemark.iter("SimpleData")]
    texts += [(path.rpartition("/")[2], placemark.findtext(path)) for path in TEXT_PROPERTIES]
    texts += [(date.tag, date.text) for date in dates]
    return {name: text.strip() for name, text in texts if text and text.strip()}
