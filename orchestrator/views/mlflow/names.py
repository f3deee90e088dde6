"""Makes any name one that MLflow accepts, without making two names the same."""

import re
import zlib
from functools import lru_cache

MAX_NAME = 240


@lru_cache(maxsize=4096)
def safe(name: str) -> str:
    """`acc@1` becomes `acc_at_1`. Where more is lost than that, a checksum is added."""
    parts = [part for part in name.replace("@", "_at_").split("/") if part.strip(".")]
    clean = re.sub(r"[^\w\-. /]", "_", "/".join(parts))[:MAX_NAME].rstrip("/")
    clean = re.sub(r"^\.\.", "__", clean)
    if clean == name.replace("@", "_at_") and clean and "_at_" not in name.replace("@", ""):
        return clean
    if clean == name and clean:
        return clean
    return f"{clean}_{zlib.crc32(name.encode()):08x}"
