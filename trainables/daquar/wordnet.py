"""Finds WordNet 3.0 without importing NLTK, which takes too long for a table of results."""

import os
import sys
from pathlib import Path

MISSING = (
    "WUPS is unavailable, because WordNet 3.0 is not installed. "
    "Get it with `python -m nltk.downloader wordnet` or `apt install wordnet-base`."
)


def find_wordnet() -> Path | None:
    """NLTK's `wordnet` corpus, as a folder or a zip file, or else the system's own WordNet."""
    systems = [Path(a, b) for a in (sys.prefix, "/usr", "/usr/local") for b in ("", "share", "lib")]
    roots = [Path(root) for root in os.environ.get("NLTK_DATA", "").split(os.pathsep) if root]
    roots += [base / "nltk_data" for base in (Path.home(), *systems)]
    places = [root / "corpora" / name for root in roots for name in ("wordnet", "wordnet.zip")]
    places.append(Path(os.environ.get("WNSEARCHDIR", "/usr/share/wordnet")))
    return next((place for place in places if place.exists()), None)
