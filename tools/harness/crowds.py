"""Real and simulated crowds, and the baselines for their consensus."""

import numpy as np

from learning.consensus.aggregation import infer
from learning.consensus.vote_arrays import BLIND, VoteArrays, indicators
from learning.tree import TypeTree
from tools.harness.folders import DATA


def count_labels(item, label, classes):
    counts = np.zeros((item.max() + 1, classes))
    np.add.at(counts, (item, label), 1)
    return counts


def majority_accuracy(item, label, truth, classes):
    """A tie earns its expected share."""
    counts = count_labels(item, label, classes)
    best = counts == counts.max(axis=1, keepdims=True)
    return float((best[np.arange(len(truth)), truth] / best.sum(axis=1)).mean())


def dawid_skene_accuracy(item, worker, label, truth, classes, rounds=100):
    """The textbook EM, from the majority vote."""
    posterior = count_labels(item, label, classes)
    for _ in range(rounds):
        posterior /= posterior.sum(axis=1, keepdims=True)
        confusion = np.full((worker.max() + 1, classes, classes), 1e-10)
        np.add.at(confusion, (worker, label), posterior[item])
        confusion /= confusion.sum(axis=1, keepdims=True)
        log = np.tile(np.log(posterior.mean(axis=0) + 1e-10), (len(posterior), 1))
        np.add.at(log, item, np.log(confusion[worker, label]))
        posterior = np.exp(log - log.max(axis=1, keepdims=True))
    return float((posterior.argmax(axis=1) == truth).mean())


def vote_arrays_of(item, worker, label, tree):
    return VoteArrays(
        item=item,
        annotator=worker,
        named=indicators(np.arange(len(item)), label, (len(item), len(tree) + 1)),
        suggested=np.full(len(item), BLIND),
        is_ticked=np.zeros(len(item), dtype=bool),
        is_source=np.zeros(worker.max() + 1, dtype=bool),
        ruled=indicators([], [], (item.max() + 1, len(tree) + 1)),
    )


def leaves(tree: TypeTree):
    return np.flatnonzero((tree.covers.sum(axis=1) == 1) & ~tree.conditions)


def compare(item, worker, label, truth, tree):
    """Shipsight gets the classes as leaves of its whole default tree, as an import would."""
    classes = max(label.max(), truth.max()) + 1
    types = leaves(tree)[np.linspace(0, len(leaves(tree)) - 1, classes).astype(int)]
    found = infer(vote_arrays_of(item, worker, types[label], tree), tree).label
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
