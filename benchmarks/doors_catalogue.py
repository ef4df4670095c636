"""Installations of a given size for the doors benchmark. They are kept between runs.

The smallest holds the 1,261 real photos of av_ships5. Larger ones add synthetic images, written
straight into the database: perturbed copies of the real embeddings, with no files behind them.
"""

import hashlib
import json
import shutil
import sqlite3
from contextlib import closing
from itertools import repeat

import numpy as np

from tools.harness.folders import DATA
from tools.harness.installation import Installation, wait_for

PHOTOS = DATA / "photos" / "av_ships5"
REAL = 1261
PASSWORD = "a long benchmark password"
VOTED_SHARE, WRONG_SHARE, ANNOTATORS = 0.2, 0.05, 50
NOISE = 0.7  # Of the spread within a type. A copy's cosine with its source is then about 0.95.
CHUNK = 10_000
LOOKS = ("red", "grey", "white", "rusty", "huge")
SHIPS = ("hull", "ship", "tanker", "warship", "cruise ship", "ship carrying cars")
PLACES = ("in port", "at sunset", "in fog", "under a bridge", "seen from above")


def installation(folder, images):
    """Trained, with the admin `admin`. Votes start no training by themselves."""
    home = folder / str(images)
    if not (home / "token").exists():
        shutil.rmtree(home, ignore_errors=True)
        if images > REAL:
            shutil.copytree(installation(folder, REAL).home, home, symlinks=True)
            (home / "token").unlink()
    (home / "cache").mkdir(parents=True, exist_ok=True)
    shipsight = Installation(home, SHIPSIGHT_RETRAIN_DELAY_SECONDS="86400")
    if not (home / "token").exists():
        if images > REAL:
            inside(shipsight, grow, images)
        else:
            shipsight.run("import_articles", DATA / "wikipedia" / "articles.jsonl")
            shipsight.run("import_images", PHOTOS / "catalogue", "--tag-by-folder")
        shipsight.run("train")
        (home / "token").write_text(inside(shipsight, make_admin))
    return shipsight


def inside(shipsight, function, *arguments):
    """Call a function of the benchmarks in one of the installation's processes."""
    name = function.__name__
    module = function.__globals__["__spec__"].name
    call = f"import json, {module} as m; print(json.dumps(m.{name}(*{arguments!r})))"
    printed = shipsight.run("shell", "--verbosity=0", "--command", call).stdout
    return json.loads(printed.splitlines()[-1])


def settle(shipsight, *names):
    """Wait until no job, or none of these names, is running or due."""
    query = (
        "SELECT name FROM core_job WHERE status = 'running'"
        " OR status = 'waiting' AND run_after < datetime('now', '+1 minute')"
    )
    with closing(sqlite3.connect(shipsight.home / "shipsight.sqlite3")) as database:

        def is_idle():
            return not any(name in names or not names for (name,) in database.execute(query))

        wait_for(is_idle, 1800, "the jobs")


def queries(images, count=100):
    """Real photos and descriptions that the catalogue lacks, and ids of images that it has."""
    from learning.tree import default_tree

    random = np.random.default_rng(1)
    photos = random.permutation(sorted((PHOTOS / "test").glob("*/*")))[:count]
    lines = (DATA / "ship_descriptions" / "ships.jsonl").read_text().splitlines()
    described = [json.loads(line)["text"] for line in random.permutation(lines)[: count // 3]]
    named = [node.label for node in default_tree().nodes[:: 1 + 150 // count]]
    plain = [f"a {look} {ship} {place}" for look in LOOKS for ship in SHIPS for place in PLACES]
    texts = random.permutation([*described, *named, *random.permutation(plain)][:count])
    return list(photos), texts.tolist(), (1 + random.permutation(images)[:count]).tolist()


def make_admin():
    from core.accounts.tokens import create_token
    from core.models import Role, User

    user, _ = User.objects.get_or_create(username="admin", role=Role.ADMIN)
    user.set_password(PASSWORD)
    user.save()
    return create_token(user)


def real_images():
    """The real photos' embeddings, and the id of each one's type."""
    from retrieval_api.embeddings.table import STORED
    from retrieval_api.models import Embedding
    from tagging.models import VoteTag

    tags = VoteTag.objects.filter(vote__via="source").values_list("vote__image_id", "type_id")
    types = dict(tags)
    rows = Embedding.objects.order_by("id").values_list("image_id", "vector")[:REAL]
    vectors = np.array([np.frombuffer(vector, STORED) for _, vector in rows], np.float32)
    return vectors, np.array([types[id] for id, _ in rows])


def perturbed(vectors, types, count, random):
    """Copies, and their types. The noise has the covariance that real photos of one type have."""
    spread = vectors.copy()
    for type_id in np.unique(types):
        spread[types == type_id] -= vectors[types == type_id].mean(axis=0)
    _, sizes, axes = np.linalg.svd(spread / len(spread) ** 0.5, full_matrices=False)
    for first in range(0, count, CHUNK):
        sources = random.integers(len(vectors), size=min(CHUNK, count - first))
        noise = random.standard_normal((len(sources), len(sizes)), np.float32)
        copies = vectors[sources] + NOISE * (noise * sizes) @ axes
        yield copies / np.linalg.norm(copies, axis=1, keepdims=True), types[sources]


def grow(images):
    from django.db import connection, transaction

    from kb.models import Image, ImageAlias
    from retrieval_api.embeddings import encoding
    from retrieval_api.embeddings.table import STORED
    from retrieval_api.models import Embedding

    def insert(template, **columns):
        """The ORM would take three times as long."""
        fields = [
            f for f in template._meta.concrete_fields if f.column in columns or f.column != "id"
        ]
        values = (
            columns.get(f.column)
            or repeat(f.get_db_prep_save(f.pre_save(template, True), connection))
            for f in fields
        )
        connection.connection.executemany(
            f"INSERT INTO {template._meta.db_table} ({', '.join(f.column for f in fields)})"
            f" VALUES ({', '.join('?' * len(fields))})",
            zip(*values, strict=False),
        )

    done = Image.objects.latest("id").id
    random, (vectors, types) = np.random.default_rng(done), real_images()
    connection.connection.executescript("PRAGMA synchronous=OFF; PRAGMA cache_size=-500000")
    for copies, kinds in perturbed(vectors, types, images - Image.objects.count(), random):
        ids = list(range(done + 1, done + 1 + len(copies)))
        names = [f"synthetic/{id}.jpg" for id in ids]
        hashes, stamps = random.integers(2**63, size=(2, len(ids))).tolist()
        digests = [hashlib.sha256(name.encode()).hexdigest() for name in names]
        with transaction.atomic():
            sized = Image(width=210, height=140)
            insert(sized, id=ids, name=names, sha256=digests, perceptual_hash=hashes)
            insert(ImageAlias(), image_id=ids, name=names, file_name=[f"{id}.jpg" for id in ids])
            keyed, stored = Embedding(encoder_key=encoding.encoder_key()), copies.astype(STORED)
            insert(keyed, image_id=ids, stamp=stamps, vector=[row.tobytes() for row in stored])
            voted = random.random(len(ids)) < VOTED_SHARE
            wrong = random.random(len(ids)) < WRONG_SHARE
            said = np.where(wrong, random.choice(types, len(ids)), kinds)
            vote(np.array(ids)[voted], said[voted])
        done += len(copies)


def vote(image_ids, type_ids):
    from tagging.annotators import annotator_ids
    from tagging.exchange.bulk_votes import store_imported
    from tagging.votes.casting import StoredVote

    people = list(annotator_ids(f"synthetic-{n}" for n in range(ANNOTATORS)).values())
    store_imported(
        {
            (id, people[id % ANNOTATORS]): StoredVote("tags", frozenset([type_id]), "table")
            for id, type_id in zip(image_ids.tolist(), type_ids.tolist(), strict=True)
        }
    )
