"""Cache replay beside the `libcachesim` package, on 5 M synthetic requests, in CPU time.

That package is GPL and no dependency of ours, so it runs in an environment of its own:

    python -m venv /tmp/peer && /tmp/peer/bin/pip install libcachesim==0.3.5
    python -m benchmarks.caches /tmp/peer/bin/python [POLICY...]
"""

import json
import logging
import subprocess
import sys
import tempfile
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

import twin
from benchmarks.commands import call_s
from simulator.cdn.replay import Sites
from twin.api.cache_options import parse_policy
from twin.caching.replay import Run, replay
from twin.inputs.requests import RequestLog, read_request_log
from twin.inputs.requests.oracle_general import NEVER, RECORD

REQUESTS, OBJECTS, ZIPF, CAPACITY, REPEATS = 5_000_000, 1_000_000, 0.9, 50_000, 5
SEGMENT_BYTES, START_S = 1_000_000, 1_700_000_000
THEIR_NAMES = {"sieve": "Sieve", "tinylfu": "WTinyLFU", "belady": "Belady"}
SHARED = ("fifo", "lru", "lfu", "sieve", "s3fifo", "arc", "gdsf", "tinylfu", "belady")
# Its hash table is sized to the cache, which is faster than its default.
PEER = """
import json, sys, time, libcachesim as peer
name, path, capacity, names_are_numbers = sys.argv[1:]
before_s, kind, settings = time.process_time(), peer.TraceType.ORACLE_GENERAL_TRACE, peer.ReaderInitParam()
if path.endswith(".csv"):
    kind, settings = peer.TraceType.CSV_TRACE, peer.ReaderInitParam(has_header=True, has_header_set=True)
    settings.time_field, settings.obj_id_field, settings.obj_size_field, settings.obj_id_is_num_set = 1, 2, 3, True
    settings.obj_id_is_num = names_are_numbers == "True"
reader, cache = peer.TraceReader(path, kind, settings), getattr(peer, name)(int(capacity), hashpower=18)
opened_s = time.process_time()
miss_ratio = cache.process_trace(reader)[0]
print(json.dumps([time.process_time() - before_s, time.process_time() - opened_s, miss_ratio]))
"""


def write_logs(folder: Path) -> tuple[Path, Path, Path]:
    """The same requests three times: in the binary format, as a CSV of numbers, and as one of URLs with sizes."""
    random = np.random.default_rng(0)
    popularity = np.arange(1, OBJECTS + 1) ** -ZIPF
    objects = random.permutation(OBJECTS)[random.choice(OBJECTS, REQUESTS, p=popularity / popularity.sum())] + 1
    rows = pl.DataFrame({"time": np.arange(REQUESTS) // 100, "object": objects}).with_columns(size=1)
    upcoming = rows.with_row_index().select(pl.col("index").cast(int).shift(-1).over("object").fill_null(NEVER))
    binary, text, urls = folder / "zipf.oracleGeneral.bin", folder / "zipf.csv", folder / "urls.csv"
    np.rec.fromarrays([column.to_numpy() for column in (*rows, *upcoming)], dtype=RECORD).tofile(binary)
    rows.write_csv(text)
    number = pl.col("object")
    url = pl.format("/vod/title-{}/{}p/segment-{}.m4s", number // 1000, 240 * (1 + number % 5), number % 1000 // 5)
    sizes = random.lognormal(np.log(SEGMENT_BYTES) - 0.5, 1, OBJECTS + 1).astype(int)
    rows.select(time=START_S + pl.col("time"), url=url, bytes=sizes[objects]).write_csv(urls)
    return binary, text, urls


def theirs(python: str, policy: str, path: Path, object_bytes: int = 1) -> list[float]:
    """Seconds from file to answer, seconds replaying, and the miss ratio."""
    command = [python, "-c", PEER, THEIR_NAMES.get(policy, policy.upper()), str(path)]
    command += [str(CAPACITY * object_bytes), str(object_bytes == 1)]
    return list(json.loads(subprocess.run(command, capture_output=True, check=True).stdout.splitlines()[-1]))


def replay_alone(log: RequestLog, policy: str) -> float:
    chosen = parse_policy(policy)
    run = Run(Sites(chosen.new_stores("all", [CAPACITY])), chosen.policy.foresight)
    replay(log, [run])
    return float(run.sites.tallies["misses"].sum() / REQUESTS)


def main(python: str, *policies: str) -> None:
    logging.getLogger("twin").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        binary, text, urls = write_logs(Path(folder))
        log = read_request_log(binary)
        for policy in policies or SHARED:
            miss_ratio = replay_alone(log, policy)  # also compiles
            answer = partial(twin.cache, policy=policy, capacity=CAPACITY, score_from="start", jobs=1)
            timings = defaultdict(list)
            for _ in range(REPEATS):  # by turns, so that both meet the same load on the machine
                whole_s, replay_s, their_miss_ratio = theirs(python, policy, binary)
                timings["replay"].append((replay_s, call_s(partial(replay_alone, log, policy))))
                timings["binary"].append((whole_s, call_s(partial(answer, binary))))
                if policy != "belady":  # theirs needs the binary format's next uses
                    timings["csv"].append((theirs(python, policy, text)[0], call_s(partial(answer, text))))
                    sized = partial(answer, urls, capacity=CAPACITY * SEGMENT_BYTES)
                    timings["urls"].append((theirs(python, policy, urls, SEGMENT_BYTES)[0], call_s(sized)))
            best = {name: np.min(pairs, axis=0) for name, pairs in timings.items()}
            times = "  ".join(
                f"{name} {peer:.2f}/{own:.2f} s = {peer / own:.1f}x" for name, (peer, own) in best.items()
            )
            print(f"{policy:8}{times}  misses {their_miss_ratio:.4f}/{miss_ratio:.4f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
