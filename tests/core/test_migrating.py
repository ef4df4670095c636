from tools.harness.installation import Installation


def test_an_upgrade_names_its_steps_and_other_starts_are_silent(tmp_path):
    site = Installation(tmp_path)
    assert site.run("add_user", "first").stderr == ""
    site.run("migrate", "core", "0002")
    upgrade = site.run("create_token", "first")
    assert upgrade.stdout.startswith("ship_")
    assert upgrade.stderr.startswith("Upgrading the database")
    assert "  Applying core.0003_contact\n" in upgrade.stderr
    assert site.run("create_token", "first").stderr == ""


def test_restoring_an_older_backup_says_that_it_goes_back_and_then_forward(shared, tmp_path):
    backup = shared.parent / "released" / "89bb995" / "backup.zip"
    log = Installation(tmp_path).run("restore", backup).stderr
    steps = ["Returning the empty database", "Restoring tables", "Applying kb.0004_whole_photo"]
    assert sorted(steps, key=log.index) == steps
