"""The training job: gather what is known, train, score, and publish or hold back."""

import hashlib
import json
import time
from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np
from django.conf import settings

import lsa_engine
from core.database import sql
from core.errors import InputError
from core.jobs import Run
from core.models import Job, JobStatus
from kb import models as kb
from learning import model as learning
from learning import model_update
from learning.index.exact import Index
from learning.keywords import relations
from learning.metrics import comparison, scoring
from learning.model import ArticleText, Examples, Model
from learning.recognition.ontology import Ontology
from learning.sparse_rows import positions
from learning.tree import TypeTree
from recognition.revisions import current_ontology
from retrieval_api.embeddings import encoding
from retrieval_api.models import ModelStatus, TrainedModel
from retrieval_api.serving import catalogue, publishing, snapshots
from tagging.consensus.training_data import Labels, training_labels
from tagging.models import Vote
from tagging.training.predictions import HASH_SAMPLE, store_predictions

FEWEST_SCORED = 10
MOST_SCORED = 3000
MOST_SEARCHES = 500


def train(run: Run) -> dict[str, Any]:
    started = time.monotonic()
    run.progress(0, 0, "Updating the consensus")
    labels = training_labels()
    ontology = current_ontology()
    examples, articles = _examples(labels, ontology), _articles()
    setting = _setting(labels.tree, articles, examples, ontology)
    inputs = setting + _digest(examples.image_ids, examples.marks, examples.trust.round(1))
    published = publishing.published()
    serving = publishing.load_published()
    last = TrainedModel.objects.exclude(status=ModelStatus.DAMAGED).order_by("-id").first()
    if serving and last and last.inputs == inputs and not run.args.get("force"):
        return _result(last, is_new=False)

    model = None
    if serving and not run.args.get("force") and serving[0].inputs.startswith(setting):
        model, scores = model_update.revised(serving[1], examples), serving[0].scores
    if model is None:
        model = _fitted(run, labels.tree, articles, examples, ontology)
        run.progress(0, 0, "Scoring and publishing")
        scores = _held_out_scores(model, examples)
    about = {"encoder": settings.ENCODER, "encoder_key": encoding.encoder_key(), "scores": scores}
    folder, checksum = snapshots.write(model, **about)
    objection = comparison.objection(serving[1], model) if serving else ""
    with run.fenced():
        record = TrainedModel.objects.create(
            status=ModelStatus.HELD_BACK,
            note=objection,
            folder=folder,
            checksum=checksum,
            inputs=inputs,
            images=len(examples.image_ids),
            voted_images=int(examples.allowed.any(axis=1).sum()),
            seconds=time.monotonic() - started,
            **about,
        )
        publishing.publish_trained(record, unusable=None if serving else published)
    publishing.prune()
    return _result(record, is_new=True)


def suggest(run: Run) -> dict[str, str]:
    """Hand the serving model's predictions to tagging, for its suggestions and its queue.

    A revision predicts as its model did, so then only the images since the last time are handed.
    """
    now = catalogue.latest()
    table, fitted = now.embeddings, now.model.classifier
    source = _digest(
        fitted.group_weights, fitted.prior.type_vectors, now.model.learnt, now.moves,
        repr([node.id for node in now.tree]).encode(),
    )  # fmt: skip
    jobs = Job.objects.filter(name="suggest").exclude(status=JobStatus.WAITING).order_by("-id")
    last = jobs.exclude(id=run.job.id).values_list("result", flat=True).first() or {}
    rows = np.arange(len(table))
    if now.listed and last.get("source") == source:
        handed = np.flatnonzero(table.stamps == int(last["stamp"])).max(initial=-1) + 1
        # Looks are told along the axes of the first images, so those come too.
        rows = rows[(rows >= handed) | ((rows < HASH_SAMPLE) & (handed < len(rows)))]
    if len(rows) or not now.listed:
        chances: Any = now.types.predictions.take(rows)
        vectors: Any = table.vectors_of(rows)
        store_predictions(now.tree, table.image_ids[rows], chances, vectors)
    return {"source": source, "stamp": str(table.newest[1])}


def _fitted(
    run: Run, tree: TypeTree, articles: list[ArticleText], examples: Examples, ontology: Ontology
) -> Model:
    try:
        return learning.train(
            tree,
            articles,
            examples,
            encoding.embed_prompts,
            settings.DEVICE,
            announce=lambda step: run.progress(0, 0, step),
            ontology=ontology,
            look_up=relations.from_wordnet(tree),
        )
    except lsa_engine.DeviceError as error:
        raise InputError(str(error)) from error


def _result(record: TrainedModel, is_new: bool) -> dict[str, Any]:
    pinned = publishing.pinned()
    return {
        "model": record.id,
        "images": record.images,
        "voted_images": record.voted_images,
        "status": record.status,
        "is_new": is_new,
        "rolled_back_to": pinned.id if pinned else None,
        "problems": [record.note] if record.note else [],
        "url": record.get_absolute_url(),
    }


def _examples(labels: Labels, ontology: Ontology) -> Examples:
    table = catalogue.current_embeddings()
    captions = dict(kb.Image.objects.exclude(caption="").values_list("id", "caption"))
    image_ids = np.sort(sql.integers("SELECT id FROM kb_image").ravel())
    rows = table.rows_of(image_ids)
    image_ids, rows = image_ids[rows >= 0], rows[rows >= 0]
    if not len(rows):
        return Examples.none(len(labels.tree), encoding.embed_prompts(["a ship"]).shape[1])
    labelled = positions(image_ids, labels.sighting_ids)

    def spread(values: np.ndarray) -> np.ndarray:
        everywhere = np.zeros((len(image_ids), *values.shape[1:]), values.dtype)
        everywhere[labelled[labelled >= 0]] = values[labelled >= 0]
        return everywhere

    return Examples(
        image_ids,
        table.vectors_of(rows),
        allowed=spread(np.column_stack([labels.allowed, labels.not_a_ship])),
        named=spread(labels.mixture.astype(np.float32).toarray()),
        trust=spread(labels.weight.astype(np.float32)),
        is_blind=spread(labels.is_blind),
        captions=[captions.get(id, "") for id in image_ids.tolist()] if captions else None,
        terms=_terms(ontology),
    )


def _terms(ontology: Ontology) -> dict[int, list[str]]:
    """The terms in each image's votes. "Buoy" still names a kind once it is rejected as a type."""
    terms = defaultdict(list)
    uses = Vote.terms.through.objects.order_by("vote__sighting_id", "term_id")
    for id, text, rejected in uses.values_list(
        "vote__sighting_id", "term__text", "term__is_rejected"
    ):
        if not rejected or ontology.kind_named(text):
            terms[id].append(text)
    return dict(terms)


def _articles() -> list[ArticleText]:
    slugs = defaultdict(list)
    for slug, article_id in kb.ShipType.objects.order_by("id").values_list("slug", "article_id"):
        slugs[article_id].append(slug)
    stored = kb.Article.objects.order_by("id")
    return [
        ArticleText(each.title, each.permanent_url, each.text, slugs[each.id]) for each in stored
    ]


def _setting(
    tree: TypeTree, articles: list[ArticleText], examples: Examples, ontology: Ontology
) -> str:
    """A digest of what a revision cannot change."""
    texts = [[asdict(node) for node in tree], [vars(a) for a in articles], bool(examples.captions)]
    texts += [[*examples.terms.items()], ontology.lessons]
    versions = [encoding.encoder_key(), snapshots.FORMAT, scoring.VERSION]
    return _digest(json.dumps([versions, texts]).encode())


def _digest(*parts: Any) -> str:
    return hashlib.sha256(b"".join(map(bytes, parts))).hexdigest()[:32]


def _held_out_scores(model: Model, examples: Examples) -> dict[str, Any] | None:
    """Each voted image is classified without its own votes, and searched for among the others."""
    kinds = examples.named * np.where(model.tree.conditions, 0.01, 1).astype(np.float32)
    ships = np.flatnonzero(examples.allowed[:, :-1].any(axis=1))
    if len(ships) < FEWEST_SCORED:
        return None
    rows = np.sort(np.random.default_rng(0).permutation(ships)[:MOST_SCORED])
    positions_in_use, truth = np.unique(kinds[rows].argmax(axis=1), return_inverse=True)
    slugs = [model.tree.slugs[position] for position in positions_in_use]
    embeddings, image_ids = examples.embeddings[rows], examples.image_ids[rows]
    predictions = model.places.predictions[rows]
    return scoring.score(
        model,
        scoring.Trial(slugs, truth, embeddings, predictions, image_ids, examples.allowed[rows]),
        Index(image_ids, embeddings, model.places.semantics[rows], model.places.beliefs[rows]),
        truth,
        encoding.embed_prompts,
        most_searches=MOST_SEARCHES,
    )
