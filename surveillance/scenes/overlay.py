"""What the viewer draws over a scene, in the scene's pixels."""

from typing import Any

from django.urls import reverse

from surveillance import earth
from surveillance.models import Alert, AlertStatus, Scene
from surveillance.models.boxes import touching
from surveillance.scenes.tiles import TILE, top_level


def overlay_of(scene: Scene) -> dict[str, Any]:
    live = (AlertStatus.OPEN, AlertStatus.CONFIRMED)
    alerted = set(
        Alert.objects.filter(ship__scene=scene, status__in=live).values_list("ship", flat=True)
    )
    fields = ("id", "corners", "name", "mmsi", "dark", "length_m", "confidence")
    ships = scene.ships.order_by("-length_m").values(*fields)
    return {
        "width": scene.width,
        "height": scene.height,
        "resolution": scene.resolution_m,
        "tile": TILE,
        "topLevel": top_level(scene),
        "tiles": reverse("api-scenes-tile", args=[scene.id, 0, 0, 0]).removesuffix("0/0/0/"),
        "tileQuery": scene.tile_query,
        "ships": [{**ship, "alert": ship["id"] in alerted} for ship in ships],
        "zones": _zones(scene) if scene.is_georeferenced else [],
    }


def _zones(scene: Scene) -> list[dict[str, Any]]:
    import shapely

    from surveillance.zones.index import ZoneIndex
    from surveillance.zones.outlines import polygons_of
    from vision.satellite.georeference import Georeference

    place = Georeference(scene.crs, tuple(scene.transform))
    # A projection holds only near the scene, so each zone is first cut down to there.
    longitude, latitude = place.outline(scene.width, scene.height).T
    boxes = [scene.box]
    if scene.east - scene.west > 180:  # It lies across the antimeridian.
        sides = (longitude >= 0, longitude < 0)
        boxes = [earth.box_around(longitude[side], latitude[side]) for side in sides]
    margin = 0.3 * (scene.north - scene.south) + 0.01
    near = shapely.union_all(
        [shapely.box(*box).buffer(margin, join_style="mitre") for box in boxes]
    )
    index, zones = ZoneIndex.stored(touching(scene.box)), []
    for zone, rules, outline in zip(index.zones, index.rules, index.outlines, strict=True):
        in_degrees = polygons_of(outline & near).segmentize(margin / 8)
        if in_degrees.is_empty:
            continue
        drawn = shapely.make_valid(shapely.transform(in_degrees, place.pixels))
        drawn = polygons_of(drawn & shapely.box(0, 0, scene.width, scene.height))
        if not drawn.is_empty:
            rings = shapely.get_rings(shapely.get_parts(drawn.simplify(0.3)))
            zones.append(
                {
                    "name": zone.name,
                    "rules": [str(rule) for rule in rules],
                    "rings": [shapely.get_coordinates(ring).round(1).tolist() for ring in rings],
                    "label": shapely.get_coordinates(drawn.representative_point())[0].tolist(),
                }
            )
    return zones
