from tests.fleet import fleet, fleet_files, photo, tag, train, untagged_fleet  # noqa: F401
