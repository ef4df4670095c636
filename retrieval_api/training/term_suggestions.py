"""Fill the free terms that the tagging page offers, for the images that come next in its queue."""

import json
import time
import zlib

import numpy as np

from core.batching import batches
from core.database import sql
from core.jobs import Run
from learning.keywords import ranking
from learning.keywords.words import spelled
from retrieval_api.serving import catalogue
from tagging.models import HAS_ROOM, QueueEntry, Term

AHEAD = 500  # Votes lead to a new model, and so to this job, long before these are used up.
OFFERED = 5
LEAST_SCORE = 0.1
TURN_SECONDS = 2
BATCH = 25


def offer_terms(run: Run) -> dict[str, int]:
    now = catalogue.latest()
    lexicon = now.model.lexicon
    # Types have the page's own suggestions, and the lead has turned the rejected terms down.
    barred = [name for node in now.tree for name in (node.label, *node.synonyms)]
    barred += Term.objects.filter(is_rejected=True).values_list("text", flat=True)
    is_free = (lexicon.counts > 0) & ~np.isin(
        lexicon.words[: len(lexicon.counts)], [*map(spelled, barred)]
    )
    is_free[: len(now.model.tree)] = False
    # Most votes change no free word, and then nothing needs working out again.
    free = [(lexicon.words[n], int(lexicon.counts[n])) for n in np.flatnonzero(is_free).tolist()]
    stamp = zlib.crc32(json.dumps(free).encode()) if free else 0

    next_up = QueueEntry.objects.filter(HAS_ROOM).order_by("-priority", "sighting_id")[:AHEAD]
    stale = [id for id, old in next_up.values_list("sighting_id", "terms_stamp") if old != stamp]
    rows = [row for row in now.embeddings.rows_of(stale).tolist() if row >= 0]
    done, ends_at = 0, time.monotonic() + TURN_SECONDS
    for batch in batches(rows, BATCH):
        if time.monotonic() > ends_at:
            run.again()
            break
        run.progress(done, len(rows), "Finding terms to offer")
        offers = [
            (int(now.index.image_ids[row]), json.dumps(_terms(now, row, is_free)), stamp)
            for row in batch
        ]
        sql.update(QueueEntry, ("terms", "terms_stamp"), offers)
        done += len(batch)
    return {"images": done}


def _terms(now: catalogue.Catalogue, row: int, is_free: np.ndarray) -> list[str]:
    eligible, embedding = now.present.copy(), now.index.visual[row]
    eligible[row] = False  # Or an annotator would be shown what others said of this very image.
    neighbours = now.annotator.neighbours(embedding, eligible)
    outcomes = now.model.classifier.predict(embedding[None])[0]
    chances = now.annotator.chances(embedding, outcomes, neighbours) * is_free
    keywords = ranking.best(now.model.lexicon, chances, OFFERED)
    return [keyword.word for keyword in keywords if keyword.score >= LEAST_SCORE]
