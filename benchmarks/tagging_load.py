"""120 annotators at once on the real server: `python -m benchmarks.tagging_load`.

It uses SQLite, or the empty PostgreSQL database given with `--database-url`. Nobody pauses to look
at a photo, and a fifth of the votes are sent twice at the same moment, as after a lost answer.
"""

import argparse
import asyncio
import csv
import io
import json
import random
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from benchmarks.common import print_table
from benchmarks.tagging_catalogue import SLUGS, installation

PEOPLE, VOTES_EACH, IMAGES = 120, 20, 5000


class Record:
    def __init__(self, url):
        self.host, self.port = url.removeprefix("http://").split(":")
        self.seconds, self.errors, self.sent = [], 0, []

    async def post(self, token, path, body):
        """Bare HTTP: a pool of 120 connections in a client library costs more than the server."""
        start, content = time.perf_counter(), json.dumps(body)
        reader, writer = await asyncio.open_connection(self.host, self.port)
        writer.write(
            f"POST /api/v1/tagging/{path}/ HTTP/1.1\r\nHost: {self.host}\r\nConnection: close\r\n"
            f"Authorization: Bearer {token}\r\nContent-Type: application/json\r\n"
            f"Content-Length: {len(content)}\r\n\r\n{content}".encode()
        )
        head, _, answer = (await reader.read()).partition(b"\r\n\r\n")
        writer.close()
        self.seconds.append(time.perf_counter() - start)
        self.errors += not head.startswith(b"HTTP/1.1 200")
        return json.loads(answer)


async def annotate(record, number, token):
    dice = random.Random(number)
    for sequence in range(VOTES_EACH):
        for image in (await record.post(token, "next", {})).get("results", []):
            tag = dice.choice([s["slug"] for s in image["suggestions"][:1]] * 20 + SLUGS)
            vote = {"image": image["id"], "tags": [tag], "sequence": sequence}
            copies = 1 + (dice.random() < 0.2)
            await asyncio.gather(*(record.post(token, "votes", vote) for _ in range(copies)))
            record.sent.append((image["id"], f"person-{number}", tag))


async def everyone(record, tokens):
    await asyncio.gather(*(annotate(record, *each) for each in enumerate(tokens)))


def image_names(shipsight):
    """By id. The export has names, which annotators are not told."""
    code = "import json; print(json.dumps(list(Image.objects.values_list('id', 'name'))))"
    return dict(json.loads(shipsight.run("shell", "--verbosity=0", "--command", code).stdout))


def measure(home, database_url):
    environment = {"DATABASE_URL": database_url} if database_url else {}
    shipsight, tokens = installation(home, IMAGES, PEOPLE, **environment)
    with shipsight:
        shipsight.serve()
        warm_up = len(shipsight.log.read_text())  # Health checks fail until then.
        record, start = Record(shipsight.url), time.perf_counter()
        asyncio.run(everyone(record, tokens))
        seconds = time.perf_counter() - start
        rows = csv.reader(io.StringIO(shipsight.run("export_tags").stdout))
        record.errors += shipsight.log.read_text()[warm_up:].count(" ERROR ")
        names = image_names(shipsight)
    stored = Counter(tuple(row) for row in rows if row[1].startswith("person-"))
    sent = Counter((names[image], person, tag) for image, person, tag in record.sent)
    row = {
        "database": "PostgreSQL" if database_url else "SQLite",
        "votes": sent.total(),
        "errors": record.errors,
        "lost": (sent - stored).total(),
        "doubled": (stored - sent).total(),
        "given twice": sent.total() - len({vote[:2] for vote in sent}),
        "votes a second": sent.total() / seconds,
        "median, s": float(np.median(record.seconds)),
        "99th percentile, s": float(np.percentile(record.seconds, 99)),
    }
    print_table(list(row), [row.values()])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url")
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(scratch), parser.parse_args().database_url)
