"""Where the checkout and the real test data are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = Path(os.environ.get("SHIPSIGHT_TEST_DATA", ROOT.parent / "shared" / "data"))
