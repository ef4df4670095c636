"""Job handlers. They import their work late, because every process loads this module."""

from datetime import date, datetime
from typing import Any

from django.core.files.storage import default_storage

from core.errors import Gone, InputError
from core.jobs import Run, handler
from surveillance.models import Scene

# A longer check lets other jobs have a turn after this many scenes or days.
CHUNK = 20


@handler("find_ships", parallel=True)
def find_ships(run: Run) -> dict[str, Any]:
    from surveillance.scenes.finding import find_and_check

    return find_and_check(run)


@handler("import_ais")
def import_ais(run: Run) -> dict[str, Any]:
    from surveillance.ais import importing

    path = run.args["path"]
    if not default_storage.exists(path):
        raise Gone("The uploaded file is no longer there. If it is not listed, send it again.")
    try:
        result = importing.import_ais(run)
    except InputError as error:
        default_storage.delete(path)
        run.report({"problems": ["Nothing was imported."]})
        raise Gone(str(error)) from None
    default_storage.delete(path)
    return result


@handler("check_scenes")
def check_scenes(run: Run) -> dict[str, Any]:
    scenes = Scene.objects.filter(id__gt=run.args.get("after", 0)).exclude(crs="").order_by("id")
    if "start" in run.args:
        scenes = scenes.filter(taken_at__range=(run.args["start"], run.args["end"]))
    chunk, opened = list(scenes[:CHUNK]), run.args.get("opened", 0)
    for done, scene in enumerate(chunk):
        from surveillance.alerts.from_scenes import check_scene

        run.progress(done, len(chunk), "Scenes checked")
        opened += check_scene(scene)
        run.report({"alerts": opened})
    if len(chunk) == CHUNK:
        run.again(after=chunk[-1].id, opened=opened)
    return {"alerts": opened}


@handler("check_tracks")
def check_tracks(run: Run) -> dict[str, Any]:
    from surveillance.alerts.from_tracks import check_day, days_to_check
    from surveillance.zones.index import ZoneIndex

    start, end = (
        datetime.fromisoformat(run.args[key]).date() if key in run.args else default
        for key, default in (("start", date.min), ("end", date.max))
    )
    days, opened = days_to_check(start, end), run.args.get("opened", 0)
    index = ZoneIndex.with_rules()
    for done, day in enumerate(days[:CHUNK]):
        run.progress(done, len(days), "Days checked")
        opened += check_day(day, index)
        run.report({"alerts": opened})
    if len(days) > CHUNK:
        run.again(start=days[CHUNK].isoformat(), opened=opened)
    return {"alerts": opened}


@handler("check_photos")
def check_photos(run: Run) -> dict[str, Any]:
    from surveillance.alerts import from_photos

    return {"alerts": from_photos.check_photos()}
