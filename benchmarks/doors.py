"""Time every page, endpoint and command of a real installation, at several sizes.

    python -m benchmarks.doors [--sizes 1261 100000 1000000] [--groups pages search ...]

Catalogues above 1,261 images are synthetic; see `doors_catalogue`. They are built at first use and
kept in --folder, where a million images take 5 GB.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks import doors_commands, doors_recall, doors_requests, doors_search
from benchmarks.common import print_table
from benchmarks.doors_catalogue import REAL, installation

# Each takes an installation, and yields (measure, figure).
GROUPS = {
    "pages": doors_requests.measure,
    "search": doors_search.measure,
    "recall": doors_recall.measure,
    "training": doors_commands.measure_training,
    "swap": doors_commands.measure_swap,
    "commands": doors_commands.measure,
    "backup": doors_commands.measure_backup,
    "import": doors_search.measure_import,
    "accuracy": doors_search.measure_accuracy,
}
OF_ANY_SIZE = ("import", "accuracy")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[REAL, 100_000, 1_000_000])
    parser.add_argument("--groups", nargs="*", choices=GROUPS, default=list(GROUPS))
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()) / "doors")
    options = parser.parse_args()
    installations = {
        size: installation(options.folder.resolve(), size) for size in (REAL, *options.sizes)
    }
    for group in options.groups:
        sizes = [REAL] if group in OF_ANY_SIZE else options.sizes
        figures: dict[str, dict[int, object]] = {}
        for size in sizes:
            with installations[size] as shipsight:
                for measure, figure in GROUPS[group](shipsight):
                    figures.setdefault(measure, {})[size] = figure
        header = [f"{size:,} {'synthetic' if size > REAL else 'real'}" for size in sizes]
        rows = ([name, *(_shown(row.get(n, "")) for n in sizes)] for name, row in figures.items())
        print_table([group, *header], rows)
        print()


def _shown(figure: object) -> object:
    return f"{figure:,.0f}" if isinstance(figure, float) and figure >= 100 else figure


if __name__ == "__main__":
    main()
