"""The kind of object on a fresh install, and the product's SVM on COIL-20.

Descriptions and constants were chosen on every third photo of each not_ship folder. The table
has the other photos apart.
"""

from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from benchmarks.common import print_table
from benchmarks.embedded import TREE, embed_texts, embedded_photos
from learning import model as learning
from learning.recognition.ontology import default_ontology
from learning.recognition.reasoning import Reasoner
from learning.recognition.svm import Svm, signs_of

FOLDERS = {
    "vessel": (),
    "buoy": ("buoy",),
    "rock": ("coast_rocks",),
    "ice": ("glacier_iceberg",),
    "animal": ("dog", "dolphin", "whale"),
    "structure": ("buildings", "lighthouse", "sea_structure"),
    "water": ("sea",),
    "other": ("airplane", "road_vehicle"),  # `everyday` mixes animals with things.
}
MAIN_KINDS = 6
SHIPS = ("av_ships5", "kaggle_ships10", "pixabay_boats")


def kinds() -> None:
    paths, embeddings = embedded_photos("photos/not_ship")
    folders = np.array([path.parent.name for path in paths])
    was_tuned_on = (np.arange(len(paths)) - np.searchsorted(folders, folders)) % 3 == 1
    model = learning.train(
        TREE, [], learning.Examples.none(len(TREE), embeddings.shape[1]), embed_texts
    )
    reasoner = Reasoner(default_ontology(), TREE)

    def named(vectors: np.ndarray) -> np.ndarray:
        pairs = zip(model.classifier.predict(vectors), vectors, strict=True)
        return np.array(
            [reasoner.recognize(p, model.recognizer.kind_probabilities(v)).kind for p, v in pairs]
        )

    vessels = named(np.vstack([embedded_photos(f"photos/{name}")[1] for name in SHIPS]))
    others = named(embeddings)
    rows = []
    for kind, names in FOLDERS.items():
        own = np.isin(folders, names)
        held, every = (others[own & ~was_tuned_on], others[own]) if names else (vessels, vessels)
        rows.append((kind, len(held), np.mean(held == kind), len(every), np.mean(every == kind)))
    for label, some in (("the first six", rows[:MAIN_KINDS]), ("all", rows[: len(FOLDERS)])):
        held_mean, mean = np.mean([(row[2], row[4]) for row in some], axis=0)
        rows.append((f"mean of {label}", "", held_mean, "", mean))
    print_table(("kind", "held-out photos", "recall", "all photos", "recall"), rows)
    is_water = folders[~was_tuned_on] == "sea"
    called_water = others[~was_tuned_on] == "water"
    print(f"\nHeld-out objects that were taken for water: {called_water[~is_water].mean():.3f}\n")


def coil() -> None:
    paths, embeddings = embedded_photos("coil20")
    labels, poses = np.array([path.stem[3:].split("__") for path in paths], int).T
    labels, train = labels - 1, poses % 2 == 0
    svm = Svm.fit(embeddings[train], signs_of(labels[train], 20))
    ours = np.mean(svm.margins(embeddings[~train]).argmax(axis=1) == labels[~train])

    pixels = np.array([_small(path) for path in paths])
    reduced = PCA(128, random_state=0).fit(pixels[train]).transform(pixels)
    grid = {"C": [1, 10, 100], "gamma": [0.003, 0.01, 0.03]}
    paper = GridSearchCV(SVC(), grid, cv=3).fit(reduced[train], labels[train])
    rows = [
        ("Shipsight's SVM on embeddings", f"{ours:.4f}"),
        ("PCA + SVM on 32 x 32 pixels", f"{paper.score(reduced[~train], labels[~train]):.4f}"),
    ]
    print_table(("COIL-20", "accuracy"), rows)


def _small(path: Path) -> np.ndarray:
    with Image.open(path) as picture:
        return np.asarray(picture.convert("L").resize((32, 32), Image.Resampling.BOX)).ravel() / 255


if __name__ == "__main__":
    kinds()
    coil()
