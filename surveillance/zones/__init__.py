"""Restricted zones and their rules."""

ZONE_FORMATS = "GeoJSON, KML, KMZ, GeoPackage or zipped Shapefile"
