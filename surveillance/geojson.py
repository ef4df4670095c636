"""Ships, zones and alerts as GeoJSON (RFC 7946)."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

from surveillance.models import Ship

GeoJson = dict[str, Any]


def point(properties: dict[str, Any], longitude: float | None, latitude: float | None) -> GeoJson:
    """Without a position the geometry is null, as GeoJSON allows."""
    geometry = None
    if longitude is not None and latitude is not None:
        geometry = {"type": "Point", "coordinates": [round(longitude, 7), round(latitude, 7)]}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def ship_feature(ship: Ship, with_ais: bool = True, with_zones: bool = True) -> GeoJson:
    fields = ["pixel_box", "confidence", "length_m", "width_m", "axis_deg"]
    properties = {field: getattr(ship, field) for field in fields}
    if with_ais:
        properties |= {
            "mmsi": ship.mmsi,
            "dark": ship.dark,
            "name": ship.name or None,
            "type": ship.type.slug if ship.type else None,
            "type_source": ship.type_source,
            **ship.ais_evidence,
        }
    if with_zones:
        properties["zones"] = ship.zones
    feature = point(properties, ship.longitude, ship.latitude)
    return feature | {"id": ship.id} if ship.id else feature


def collection(features: Iterable[GeoJson], notices: Iterable[str] = ()) -> Iterator[str]:
    """The text of a FeatureCollection, in pieces, with one feature a line."""
    encode = DjangoJSONEncoder(allow_nan=False).encode
    notices = [notice for notice in notices if notice]
    text = '{"type": "FeatureCollection", '
    text += f'"notices": {encode(notices)}, "features": [' if notices else '"features": ['
    for number, feature in enumerate(features):
        text += f"{',' if number else ''}\n{encode(feature)}"
        if len(text) > 2**16:
            yield text
            text = ""
    yield text + "\n]}\n"


def download(
    name: str, features: Iterable[GeoJson], notices: Iterable[str] = ()
) -> StreamingHttpResponse:
    return StreamingHttpResponse(
        collection(features, notices),
        content_type="application/geo+json",
        headers={"Content-Disposition": content_disposition_header(True, f"{name}.geojson") or ""},
    )
