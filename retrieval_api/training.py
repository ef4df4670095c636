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
from core.errors import InputError
from core.jobs import Run
from kb import models as kb
from kb.tree import TypeTree
from retrieval_api import catalogue, encoding, publishing, snapshots
from retrieval_api.embeddings import positions
from retrieval_api.keywords import relations
from retrieval_api.learning import comparison, scoring
from retrieval_api.learning import model as learning
from retrieval_api.learning.index import Index
from retrieval_api.learning.model import Article, Examples, Model
from retrieval_api.models import ModelStatus, TrainedModel
from retrieval_api.recognition.ontology import Ontology
from retrieval_api.recognition.revisions import current_ontology
from tagging.models import Vote
from tagging.training import Labels, store_predictions, training_labels

FEWEST_SCORED = 10
MOST_SCORED = 3000
MOST_SEARCHES = 500


def train(run: Run) -> dict[str, Any]:
    started = time.monotonic()
    run.progress(0, 0, "Updating the consensus")
    labels = training_labels()
    ontology = current_ontology()
    examples, articles = _examples(labels, ontology), _articles()
    inputs = _digest(labels.tree, articles, examples, ontology)
    serving = publishing.load_published()
    last = TrainedModel.objects.exclude(status=ModelStatus.DAMAGED).order_by("-id").first()
    if serving and last and last.inputs == inputs and not run.args.get("force"):
        return _result(last, is_new=False)

    try:
        model = learning.train(
            labels.tree,
            articles,
            examples,
            encoding.embed_prompts,
            settings.DEVICE,
            announce=lambda step: run.progress(0, 0, step),
            ontology=ontology,
            look_up=relations.from_wordnet(labels.tree),
        )
    except lsa_engine.DeviceError as error:
        raise InputError(str(error)) from error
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
        if not objection:
            publishing.switch_to(record)
    publishing.prune()
    return _result(record, is_new=True)


def suggest() -> None:
    """Hand the serving model's predictions to tagging, for its suggestions and its queue."""
    now = catalogue.current()
    predictions = now.index.type.copy()
    trained = now.model_rows >= 0
    predictions[trained] = now.model.predictions[now.model_rows[trained]]
    probabilities = now.in_current_types(predictions)
    store_predictions(now.tree, now.index.image_ids, probabilities, now.index.visual)


def _result(record: TrainedModel, is_new: bool) -> dict[str, Any]:
    return {
        "model": record.id,
        "images": record.images,
        "voted_images": record.voted_images,
        "status": record.status,
        "is_new": is_new,
        "problems": [record.note] if record.note else [],
        "url": record.get_absolute_url(),
    }


def _examples(labels: Labels, ontology: Ontology) -> Examples:
    table = catalogue.current_embeddings()
    captions = dict(kb.Image.objects.order_by("id").values_list("id", "caption"))
    image_ids = np.fromiter(captions, np.int64)
    rows = table.rows_of(image_ids)
    image_ids, rows = image_ids[rows >= 0], rows[rows >= 0]
    if not len(rows):
        return Examples.none(len(labels.tree), encoding.embed_prompts(["a ship"]).shape[1])
    labelled = positions(image_ids, labels.image_ids)

    def spread(values: np.ndarray) -> np.ndarray:
        everywhere = np.zeros((len(image_ids), *values.shape[1:]), values.dtype)
        everywhere[labelled[labelled >= 0]] = values[labelled >= 0]
        return everywhere

    is_in_order = np.array_equal(rows, np.arange(len(table.image_ids)))
    return Examples(
        image_ids,
        table.vectors if is_in_order else table.vectors[rows],
        allowed=spread(np.column_stack([labels.allowed, labels.not_a_ship])),
        named=spread(labels.mixture.astype(np.float32).toarray()),
        trust=spread(labels.weight.astype(np.float32)),
        is_blind=spread(labels.is_blind),
        captions=[captions[id] for id in image_ids.tolist()] if any(captions.values()) else None,
        terms=_terms(ontology),
    )


def _terms(ontology: Ontology) -> dict[int, list[str]]:
    """The terms in each image's votes. "Buoy" still names a kind once it is rejected as a type."""
    terms = defaultdict(list)
    uses = Vote.terms.through.objects.order_by("vote__image_id", "term_id")
    for id, text, rejected in uses.values_list("vote__image_id", "term__text", "term__is_rejected"):
        if not rejected or ontology.kind_named(text):
            terms[id].append(text)
    return dict(terms)


def _articles() -> list[Article]:
    slugs = defaultdict(list)
    for slug, article_id in kb.ShipType.objects.order_by("id").values_list("slug", "article_id"):
        slugs[article_id].append(slug)
    stored = kb.Article.objects.order_by("id")
    return [Article(each.title, each.permanent_url, each.text, slugs[each.id]) for each in stored]


def _digest(tree: TypeTree, articles: list[Article], examples: Examples, ontology: Ontology) -> str:
    """Changes when a new model would differ. Trust drifts with every vote, so it is rounded."""
    texts = [[asdict(node) for node in tree], [vars(a) for a in articles], examples.captions]
    texts += [[*examples.terms.items()], ontology.lessons]
    digest = hashlib.sha256(json.dumps([encoding.encoder_key(), snapshots.FORMAT, texts]).encode())
    for array in (examples.image_ids, examples.allowed, examples.trust.round(1)):
        digest.update(array.tobytes())
    digest.update(examples.named.round(1).tobytes())
    return digest.hexdigest()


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
    return scoring.score(
        model,
        scoring.Trial(slugs, truth, embeddings, model.predictions[rows], image_ids),
        Index(image_ids, embeddings, model.semantics[rows], model.beliefs[rows]),
        truth,
        encoding.embed_prompts,
        most_searches=MOST_SEARCHES,
    )
