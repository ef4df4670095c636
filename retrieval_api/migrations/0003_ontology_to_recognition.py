from django.db import migrations


class Migration(migrations.Migration):
    """The table stays with its rows. The recognition app's first migration takes it over."""

    dependencies = [("retrieval_api", "0002_pinned_model")]

    operations = [
        migrations.SeparateDatabaseAndState(
            database_operations=[
                migrations.AlterModelTable("OntologyRevision", "recognition_ontologyrevision")
            ],
            state_operations=[migrations.DeleteModel("OntologyRevision")],
        )
    ]
