import unicodedata

from django.db import migrations


def name_key(name):
    """A frozen copy of `learning.names.name_key`."""
    import regex  # Every command loads the migrations.

    ignored = r"[^\p{L}\p{M}\p{N}]|[\u0300-\u036f\p{Default_Ignorable_Code_Point}]"
    return regex.sub(ignored, "", unicodedata.normalize("NFKC", name).casefold())


def compute_keys_again(apps, schema_editor):
    """A term stored under an outdated key would get a second row when it is proposed again."""
    terms = apps.get_model("tagging", "Term").objects
    for term in terms.order_by("id"):
        key = name_key(term.text)
        if key != term.key and not terms.filter(key=key).exists():
            terms.filter(id=term.id).update(key=key)


class Migration(migrations.Migration):
    dependencies = [("tagging", "0003_one_annotator_an_account")]
    operations = [migrations.RunPython(compute_keys_again, migrations.RunPython.noop)]
