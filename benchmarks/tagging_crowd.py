"""Consensus against majority vote and Dawid-Skene: `python -m benchmarks.tagging_crowd`."""

import argparse
import time

import numpy as np

from benchmarks.common import DATA, print_table
from learning.consensus.aggregation import infer
from learning.consensus.vote_arrays import BLIND, VoteArrays, marks
from learning.tree import TypeTree, default_tree

HEADER = ["majority vote", "Dawid-Skene", "Shipsight"]


def tally(item, label, classes):
    counts = np.zeros((item.max() + 1, classes))
    np.add.at(counts, (item, label), 1)
    return counts


def majority_accuracy(item, label, truth, classes):
    """A tie earns its expected share."""
    counts = tally(item, label, classes)
    best = counts == counts.max(axis=1, keepdims=True)
    return float((best[np.arange(len(truth)), truth] / best.sum(axis=1)).mean())


def dawid_skene_accuracy(item, worker, label, truth, classes, rounds=100):
    """The textbook EM, from the majority vote."""
    posterior = tally(item, label, classes)
    for _ in range(rounds):
        posterior /= posterior.sum(axis=1, keepdims=True)
        confusion = np.full((worker.max() + 1, classes, classes), 1e-10)
        np.add.at(confusion, (worker, label), posterior[item])
        confusion /= confusion.sum(axis=1, keepdims=True)
        log = np.tile(np.log(posterior.mean(axis=0) + 1e-10), (len(posterior), 1))
        np.add.at(log, item, np.log(confusion[worker, label]))
        posterior = np.exp(log - log.max(axis=1, keepdims=True))
    return float((posterior.argmax(axis=1) == truth).mean())


def ballots_of(item, worker, label, tree):
    return VoteArrays(
        image=item,
        annotator=worker,
        named=marks(np.arange(len(item)), label, (len(item), len(tree) + 1)),
        suggested=np.full(len(item), BLIND),
        is_ticked=np.zeros(len(item), dtype=bool),
        is_source=np.zeros(worker.max() + 1, dtype=bool),
        ruled=marks([], [], (item.max() + 1, len(tree) + 1)),
    )


def leaves(tree: TypeTree):
    return np.flatnonzero((tree.covers.sum(axis=1) == 1) & ~tree.conditions)


def compare(item, worker, label, truth, tree):
    """Shipsight gets the classes as leaves of its whole default tree, as an import would."""
    classes = max(label.max(), truth.max()) + 1
    types = leaves(tree)[np.linspace(0, len(leaves(tree)) - 1, classes).astype(int)]
    found = infer(ballots_of(item, worker, types[label], tree), tree).label
    return [
        majority_accuracy(item, label, truth, classes),
        dawid_skene_accuracy(item, worker, label, truth, classes),
        float((found == types[truth]).mean()),
    ]


def read(name):
    labels, truth = (
        np.loadtxt(DATA / "crowd" / name / file, delimiter=",", skiprows=1, dtype=int)
        for file in ("labels.csv", "truth.csv")
    )
    return *labels.T, truth[np.argsort(truth[:, 0]), 1]


def thinned(item, worker, label, truth, votes, seed):
    """The same crowd with only `votes` votes an item."""
    order = np.lexsort((np.random.default_rng(seed).random(len(item)), item))
    keep = order[np.arange(len(item)) - np.searchsorted(item[order], item[order]) < votes]
    return item[keep], worker[keep], label[keep], truth


def simulated(images, votes, people, classes, seed):
    """Classes of uneven size; people 70 to 95% right, and a tenth who answer at random."""
    random = np.random.default_rng(seed)
    sizes = 1 / np.arange(1, classes + 1)
    truth = random.choice(classes, images, p=random.permutation(sizes / sizes.sum()))
    item = np.repeat(np.arange(images), votes)
    stride = random.integers(1, people // votes, images)[item]
    worker = (random.integers(people, size=images)[item] + np.arange(len(item)) * stride) % people
    skill = np.where(np.arange(people) % 10 == 0, 0, random.uniform(0.7, 0.95, people))
    guess = random.integers(classes, size=len(item))
    label = np.where(random.random(len(item)) < skill[worker], truth[item], guess)
    return item, worker, label, truth


def accuracy(tree):
    sets = {name: read(name) for name in ("bluebird", "dog", "rte")}
    rows = [[name, *compare(*crowd, tree)] for name, crowd in sets.items()]
    rows.append(["mean", *np.mean([row[1:] for row in rows], axis=0)])
    for name, crowd in sets.items():
        runs = [compare(*thinned(*crowd, 3, seed), tree) for seed in range(5)]
        rows.append([f"{name}, 3 votes an item", *np.mean(runs, axis=0)])
    for votes in (2, 3):
        crowds = [simulated(2400 // votes, votes, 120, len(leaves(tree)), s) for s in range(5)]
        runs = [compare(*crowd, tree) for crowd in crowds]
        rows.append([f"simulated, {votes} votes an image", *np.mean(runs, axis=0)])
    print_table(["votes", *HEADER], [[row[0], *(f"{x:.4f}" for x in row[1:])] for row in rows])


def speed(tree):
    rows = []
    for votes in (10_000, 100_000, 1_000_000):
        item, worker, label, _ = simulated(votes // 3, 3, 500, len(leaves(tree)), seed=0)
        ballots = ballots_of(item, worker, leaves(tree)[label], tree)
        start = time.perf_counter()
        infer(ballots, tree)
        rows.append([f"{votes:,}", time.perf_counter() - start])
    print_table(["votes", "seconds"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true", help="time up to a million votes instead")
    (speed if parser.parse_args().speed else accuracy)(default_tree())
