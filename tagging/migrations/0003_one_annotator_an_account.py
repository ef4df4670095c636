import unicodedata

from django.db import migrations


def give_back_to_namesakes(apps, schema_editor):
    """Accounts such as straße and strasse took one annotator from each other at every vote.

    Nothing tells which of them cast a vote, so all stay with the account whose name they bear.
    """
    annotators = apps.get_model("tagging", "Annotator").objects
    users = apps.get_model("core", "User").objects
    for annotator in annotators.exclude(user=None).select_related("user"):
        if annotator.name == annotator.user.username:
            continue
        free = users.filter(annotator=None).order_by("id")
        owner = free.filter(username=annotator.name).first()
        if owner is None and key(annotator.name) != key(annotator.user.username):
            owner = next((user for user in free if key(user.username) == key(annotator.name)), None)
        if owner:
            annotators.filter(id=annotator.id).update(user=owner)


def key(name):
    return unicodedata.normalize("NFKC", name).lower()


class Migration(migrations.Migration):
    dependencies = [("tagging", "0002_consensus_passes")]
    operations = [migrations.RunPython(give_back_to_namesakes, migrations.RunPython.noop)]
