"""Writes the RFC 6902 patch from one Config DB to another, and prints how many operations it has.

Usage: make_patch.py RUNNING WANTED PATCH. A table that WANTED does not name stays as it is.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

# The switch has rows and fields of its own in these, so nothing is removed from them.
SHARED_TABLES = {"DEVICE_METADATA", "PORT"}


def operations(parent: str, name: str, old: Any, new: Any, may_remove: bool) -> Iterator[dict[str, Any]]:
    path = parent + "/" + name.replace("~", "~0").replace("/", "~1")
    if isinstance(old, dict) and isinstance(new, dict):
        for key in sorted({*old, *new} if may_remove else new):
            yield from operations(path, key, old.get(key), new.get(key), may_remove)
    elif old != new:
        yield {"op": "remove", "path": path} if new is None else {"op": "add", "path": path, "value": new}


def main() -> None:
    running, wanted = (json.loads(Path(name).read_text(encoding="utf-8")) for name in sys.argv[1:3])
    patch: list[dict[str, Any]] = []
    for table, rows in wanted.items():
        patch.extend(operations("", table, running.get(table), rows, table not in SHARED_TABLES))
    Path(sys.argv[3]).write_text(json.dumps(patch), encoding="utf-8")
    print(len(patch))


if __name__ == "__main__":
    main()
