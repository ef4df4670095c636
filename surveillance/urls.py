from django.urls import include, path

from surveillance.pages import ais, alerts, scenes, zones

pages = [
    path("", alerts.alerts, name="alerts"),
    path("alerts/<int:alert_id>/", alerts.alert, name="alert"),
    path("scenes/", scenes.scenes, name="scenes"),
    path("scenes/<int:scene_id>/", scenes.scene, name="scene"),
    path("scenes/<int:scene_id>/delete/", scenes.delete, name="delete-scene"),
    path("ships/<int:ship_id>/", scenes.ship, name="ship"),
    path("ais/", ais.files, name="ais"),
    path("ais/<int:file_id>/delete/", ais.delete, name="delete-ais"),
    path("zones/", zones.zones, name="zones"),
    path("zones/import/", zones.import_zones, name="import-zones"),
    path("zones/<int:zone_id>/", zones.zone, name="zone"),
    path("zones/<int:zone_id>/edit/", zones.edit, name="edit-zone"),
    path("zones/<int:zone_id>/rules/", zones.add_rule, name="add-rule"),
    path("zones/<int:zone_id>/delete/", zones.delete, name="delete-zone"),
    path("rules/<int:rule_id>/delete/", zones.delete_rule, name="delete-rule"),
]

urlpatterns = [path("surveillance/", include(pages))]
