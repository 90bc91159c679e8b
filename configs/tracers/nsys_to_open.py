#!/usr/bin/env python3
"""A worked converter to hipstress's open format: nsys_to_open.py EXPORT.sqlite > TRACE.jsonl

hipstress reads Nsight Systems by itself. This script is a pattern for converting the output of a tracer that it does
not read: declare what the tracer records, then copy each record's fields as they are, right or wrong.
"""

import json
import pathlib
import sqlite3
import sys
from collections.abc import Iterator
from typing import Any

DIRECTIONS = {1: "host-to-device", 2: "device-to-host", 8: "device-to-device", 9: "host-to-host", 10: "peer-to-peer"}


def rows(database: sqlite3.Connection, table: str) -> list[sqlite3.Row]:
    """Returns a table's rows. The export leaves out a table that would have none."""
    exists = database.execute("SELECT 1 FROM sqlite_master WHERE name = ?", (table,)).fetchone()
    return database.execute(f"SELECT * FROM {table}").fetchall() if exists else []


def on_device(kind: str, row: sqlite3.Row) -> dict[str, Any]:
    return {
        "kind": kind,
        "start": row["start"],
        "end": row["end"],
        "device": row["deviceId"],
        "stream": row["streamId"],
        "correlation": row["correlationId"],
    }


def on_host(kind: str, name: str, row: sqlite3.Row) -> dict[str, Any]:
    thread = row["globalTid"] & 0xFFFFFF
    return {"kind": kind, "name": name, "start": row["start"], "end": row["end"], "thread": thread}


def convert(database: sqlite3.Connection) -> Iterator[dict[str, Any]]:
    strings = {row["id"]: row["value"] for row in rows(database, "StringIds")}
    graphs = rows(database, "CUPTI_ACTIVITY_KIND_GRAPH_TRACE")
    yield {
        "format": "hipstress-trace",
        "version": 1,
        "tracer": "Nsight Systems",
        "clock": "own",
        "grid": "blocks",
        # Without "graph", each node of a graph must have a record of its own.
        "covers": ["kernel", "copy", "memset", "call", "marker"] + (["graph"] if graphs else []),
    }
    for row in rows(database, "CUPTI_ACTIVITY_KIND_KERNEL"):
        yield on_device("kernel", row) | {
            "name": strings[row["demangledName"]],
            "grid": [row["gridX"], row["gridY"], row["gridZ"]],
            "block": [row["blockX"], row["blockY"], row["blockZ"]],
            "shared_bytes": row["staticSharedMemory"] + row["dynamicSharedMemory"],
        }
    for row in rows(database, "CUPTI_ACTIVITY_KIND_MEMCPY"):
        yield on_device("copy", row) | {"direction": DIRECTIONS[row["copyKind"]], "bytes": row["bytes"]}
    for row in rows(database, "CUPTI_ACTIVITY_KIND_MEMSET"):
        yield on_device("memset", row) | {"bytes": row["bytes"]}
    for row in graphs:
        yield on_device("graph", row)
    for row in rows(database, "CUPTI_ACTIVITY_KIND_RUNTIME"):
        yield on_host("call", strings[row["nameId"]], row) | {"correlation": row["correlationId"]}
    for row in rows(database, "NVTX_EVENTS"):
        if row["eventType"] in (59, 60):  # Push-pop and start-stop ranges.
            yield on_host("marker", row["text"] or strings[row["textId"]], row)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    export = sqlite3.connect(pathlib.Path(sys.argv[1]).resolve().as_uri() + "?mode=ro", uri=True)
    export.row_factory = sqlite3.Row
    for line in convert(export):
        print(json.dumps(line))
