"""Zones from KML, Shapefiles and GeoPackages, and what an import says it did not use."""

import io
import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from pyogrio import raw
from pyproj import Transformer

from core.errors import InputError
from core.tables import Unused
from surveillance.zones.kml import kml_features
from surveillance.zones.outlines import read_outline
from surveillance.zones.reading import read_zones
from tests.surveillance.samples import named, square, zone, zone_file

BOX = (8, 55, 8.5, 55.1)
FIELDS = {"NAME": "Rødsand", "forbidden": "tanker", "starts_on": "21 May 2024", "owner": "Navy"}
RING = "<LinearRing><coordinates>{}</coordinates></LinearRing>"
KML = f"""<?xml version="1.0" encoding="UTF-8"?>
<kml xmlns="http://www.opengis.net/kml/2.2"><Document xsi:schemaLocation="x"><Folder><Folder>
<Placemark><name>Rødsand</name><TimeSpan><begin>2024-05-21</begin></TimeSpan><ExtendedData>
<Data name="forbidden"><value>tanker</value></Data>
<SchemaData><SimpleData name="owner">Navy</SimpleData></SchemaData></ExtendedData>
<Polygon><outerBoundaryIs>{RING.format("8,55,0 8.5, 55,0 8.5,55.1,0 8,55.1,0")}</outerBoundaryIs>
</Polygon></Placemark></Folder></Folder></Document></kml>"""


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as package:
        for name, content in files.items():
            package.writestr(name, content)
    return data.getvalue()


def write_layer(path, crs="EPSG:25832", fields=FIELDS, **options):
    to_crs = Transformer.from_crs(4326, crs, always_xy=True)
    outline = shapely.transform(shapely.box(*BOX), to_crs.transform, interleaved=False)
    columns = [np.array([value], object) for value in fields.values()]
    shapes = np.array([outline.wkb], object)
    raw.write(path, shapes, columns, list(fields), geometry_type="Polygon", crs=crs, **options)
    return path


def shapefile(folder, crs="EPSG:25832", **replaced):
    write_layer(folder / "a.shp", crs)
    parts = {path.suffix[1:]: path.read_bytes() for path in folder.glob("a.*")} | replaced
    return zipped({f"in/A.{suffix.upper()}": data for suffix, data in parts.items() if data})


def read(content):
    zones = read_zones(named("zones", content), unused := Unused())
    return zones, unused.notes()


SPAN = "<TimeSpan><begin>2024-05-21</begin></TimeSpan>"
OTHER_SPAN = "<TimeSpan><begin>2020-01-01</begin><end>2020-02-01</end></TimeSpan>"
FORMATS = {
    "kml dated by its folder": lambda _: KML.replace(SPAN, "").replace(
        "<Folder><Folder>", f"<Folder>{OTHER_SPAN}<Folder>{SPAN}"
    ),
    "kml in a dated folder": lambda _: KML.replace("<Folder>", f"<Folder>{OTHER_SPAN}"),
    "zipped .json": lambda _: zipped(
        {"a.json": zone_file(zone(list(shapely.box(*BOX).exterior.coords), **FIELDS)).read()}
    ),
    "zip of zipped shapefiles": lambda folder: zipped({"part 0.zip": shapefile(folder)}),
    "kml": lambda _: KML,
    "kml in utf-16": lambda _: KML.replace("UTF-8", "UTF-16").encode("utf-16"),
    "kmz": lambda _: zipped({"doc.kml": KML}),
    "shapefile": shapefile,
    "shapefile in degrees": lambda folder: shapefile(folder, "EPSG:4258"),
    "shapefile without .cpg": lambda folder: shapefile(folder, cpg=None),
    "geopackage": lambda folder: write_layer(folder / "a.gpkg", "EPSG:3035").read_bytes(),
    "zipped geopackage": lambda at: zipped({"a.gpkg": write_layer(at / "a.gpkg").read_bytes()}),
}


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_gives_the_same_zone(db, tmp_path, format):
    ((new, rules),), notes = read(FORMATS[format](tmp_path))
    assert (new.name, [str(rule) for rule in rules]) == ("Rødsand", ["No tanker from 2024-05-21"])
    assert new.box == pytest.approx(BOX, abs=1e-6)
    assert notes == ["These columns were not used: 'owner'."]


def test_each_table_of_a_geopackage_is_read_but_no_view(db, tmp_path):
    write_layer(path := tmp_path / "a.gpkg", layer="one")
    write_layer(path, "EPSG:3857", {"name": "B", "forbidden": '["ferry", "all"]'}, layer="two")
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "CREATE VIEW seen AS SELECT * FROM one;"
            "INSERT INTO gpkg_contents (table_name, data_type) VALUES ('seen', 'features')"
        )
    zones, notes = read(path.read_bytes())
    assert [(new.name, len(rules)) for new, rules in zones] == [("Rødsand", 1), ("B", 2)]
    assert "Layer 'seen': It is not a table of features." in notes


def test_a_shapefile_in_degrees_needs_no_projection(db, tmp_path):
    ((new, _),), notes = read(shapefile(tmp_path, "EPSG:4326", prj=None))
    assert new.box == BOX and "read as WGS 84" in notes[-1]


def test_bad_files_and_those_that_name_others_are_refused(db, tmp_path):
    other = tmp_path / "other.geojson"
    other.write_bytes(zone_file(zone(square((8, 55)))).read())
    link = (
        f'<OGRVRTDataSource><OGRVRTLayer name="other"><SrcDataSource>{other}</SrcDataSource>'
        "</OGRVRTLayer></OGRVRTDataSource>"
    )
    whole = write_layer(tmp_path / "b.shp").read_bytes()
    package = write_layer(tmp_path / "b.gpkg").read_bytes()
    for content, message in [
        (link, "not KML"),
        (zipped({"a.gpkg": link}), "not KML"),
        (shapefile(tmp_path, shp=link), "not a Shapefile"),
        (shapefile(tmp_path, prj=f"+proj=longlat +nadgrids={other}"), "names another file"),
        (
            f"<kml><NetworkLink><Link><href>{other}</href></Link></NetworkLink></kml>",
            "not followed",
        ),
        (f'<!DOCTYPE kml [<!ENTITY a SYSTEM "{other}">]><kml>&a;</kml>', "entities"),
        (shapefile(tmp_path, prj=None), "no projection"),
        (shapefile(tmp_path, shp=whole[:-30]), "cut short"),
        (whole, "lacks its .shx and .dbf"),
        (package[: len(package) // 2], "not a whole GeoPackage"),
        (KML[:-20], "not well-formed"),
        (zipped({"a.kml": KML})[:-30], "not a whole zip"),
        (zipped({"a.kml": bytes(65 * 2**20)}), "larger than the limit"),
    ]:
        with pytest.raises(InputError, match=message):
            read(content)


def test_an_import_names_what_it_did_not_use(post):
    pin = {"type": "Feature", "geometry": {"type": "Point", "coordinates": [8, 55]}}
    misspelt = zone(square((8, 55)), name="Reef", forbiden="tanker", ends_on="2024-05-01", no=None)
    added = post("zones", zone_file(misspelt, pin, pin))
    assert (added["added"], added["problems"]) == (1, [
        "These columns were not used: 'forbiden', 'ends_on'.",
        "Feature 2, and 1 more like it: It has no area, so it is not a zone.",
    ])  # fmt: skip


def test_the_files_dates_settle_whether_the_day_comes_first(db):
    dated = {"forbidden": "all", "From": "06/05/2024"}
    ((_, (rule,)),) = read_zones(zone_file(zone(square((8, 55)), Until="25/05/2024", **dated)))
    assert str(rule) == "No vessel from 2024-05-06 until 2024-05-25"
    with pytest.raises(InputError, match="day/month or month/day"):
        read_zones(zone_file(zone(square((8, 55)), **dated)))


@settings(derandomize=True, deadline=None, max_examples=30)
@given(
    st.tuples(st.floats(-170, 170), st.floats(-80, 80)),
    st.sampled_from([",", ", ", " , "]),
    st.sampled_from([" ", "\n\t"]),
)
def test_kml_gives_the_outline_that_geojson_gives(place, comma, space):
    rings = [square(place, 2), square(place, 1)]
    outer, inner = (RING.format(space.join(f"{x}{comma}{y}" for x, y in ring)) for ring in rings)
    text = f"<innerBoundaryIs>{inner}</innerBoundaryIs><outerBoundaryIs>{outer}</outerBoundaryIs>"
    file = named("a", f"<Placemark><Polygon>{text}</Polygon></Placemark>")
    (feature,) = kml_features(file, Unused())
    assert read_outline(feature.geometry).equals(read_outline(zone(*rings)["geometry"]))
