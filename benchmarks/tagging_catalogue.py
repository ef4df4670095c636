"""Scratch installations for the tagging benchmarks."""

import json

from tools.harness.folders import DATA
from tools.harness.installation import Installation

PHOTOS = sorted((DATA / "photos" / "av_ships5").rglob("*.jpg"))[:2000]
SLUGS = ["cargo-ship", "car-carrier", "cruise-ship", "tanker", "warship"]
PASSWORD = "a long benchmark password"


def installation(home, images, people, **environment):
    """Returns it with a token for each annotator. A home that was filled before is used as it is.

    Consensus runs as usual. Training is put off, since images past the 2,000th have no files.
    """
    shipsight = Installation(home, SHIPSIGHT_RETRAIN_DELAY_SECONDS="86400", **environment)
    tokens = home / "tokens.json"
    if not tokens.exists():
        call = f"from {__name__} import fill; fill({images}, {people})"
        tokens.write_text(shipsight.run("shell", "--verbosity=0", "--command", call).stdout)
    return shipsight, json.loads(tokens.read_text())


def fill(images, people):
    """Runs inside the installation. Every image gets a prediction, and half of them a vote."""
    import numpy as np

    from core.accounts.tokens import create_token
    from core.database.migrating import migrate
    from core.models import Job, User
    from kb.images.store import Details, add_image, create_images
    from kb.models import Image
    from kb.types.tagset import load_tree
    from tagging.annotators import annotator_ids
    from tagging.casting import StoredVote
    from tagging.exchange.bulk_votes import store_imported
    from tagging.training.predictions import store_predictions

    migrate()
    for path in PHOTOS[:images]:
        add_image(f"{path.parent.name}/{path.name}", path.read_bytes(), Details())
    create_images(
        Image(sha256=f"{n:064x}", name=f"{n}.jpg", width=1, height=1)
        for n in range(Image.objects.count(), images)
    )
    tree, random = load_tree(), np.random.default_rng(0)
    ids = np.array(Image.objects.order_by("id").values_list("id", flat=True))
    shares = random.dirichlet([0.2] * len(SLUGS), len(ids))
    earlier = list(annotator_ids(f"earlier-{n}" for n in range(50)).values())
    store_imported(
        {
            (id, earlier[id % 50]): StoredVote("tags", frozenset([tree[SLUGS[best]].id]), "table")
            for id, best in zip(ids[::2].tolist(), shares[::2].argmax(axis=1), strict=True)
        }
    )
    probabilities = np.zeros((len(ids), len(tree)), np.float32)
    probabilities[:, [tree.position[slug] for slug in SLUGS]] = shares
    store_predictions(tree, ids, probabilities)
    Job.objects.all().delete()
    users = [User.objects.create(username=f"person-{n}") for n in range(people)]
    users[0].set_password(PASSWORD)
    users[0].save()
    print(json.dumps([create_token(user) for user in users]))
