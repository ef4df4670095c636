"""Consensus against majority vote and Dawid-Skene: `python -m benchmarks.tagging_crowd`."""

import argparse
import time

import numpy as np

from benchmarks.common import print_table
from learning.consensus.aggregation import infer
from learning.tree import default_tree
from tools.harness.crowds import compare, leaves, read, simulated, thinned, vote_arrays_of

HEADER = ["majority vote", "Dawid-Skene", "Shipsight"]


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
        arrays = vote_arrays_of(item, worker, leaves(tree)[label], tree)
        start = time.perf_counter()
        infer(arrays, tree)
        rows.append([f"{votes:,}", time.perf_counter() - start])
    print_table(["votes", "seconds"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speed", action="store_true", help="time up to a million votes instead")
    (speed if parser.parse_args().speed else accuracy)(default_tree())
