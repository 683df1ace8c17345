"""One real playback: the page's log and the server's, joined on the trace's clock."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from simulator.arrays import Floats
from simulator.recorded import Run, follows

BURST_S = 0.25  # the browser reports one stall as several waits, with less playing than this between them
BLINK_S = 0.1  # a shorter wait is no stall
SPANS = {"ttfb_s": "first_byte_s", "transfer_s": "due_s"}
CLOCKS_AGREE_S = 0.01
# A busy machine invents stalls. Beyond any of these, a playback is rejected.
MOST_LATE_S = {"delivery_p95": 0.06, "delivery": 0.2, "request": 0.2, "timer": 0.25}


class Request(NamedTuple):
    segment: int
    rung: int
    bytes: int
    request_s: float
    first_byte_s: float
    end_s: float
    buffer_s: float
    outcome: str


@dataclass(frozen=True)
class Recording:
    runs: list[Run]
    requests: list[Request]  # for media
    ticks: Floats  # rows of time and playhead
    late_s: dict[str, float]  # as in MOST_LATE_S
    versions: dict[str, str]
    served: Sequence[dict[str, Any]] = ()  # every response, as a line of an access log

    @property
    def is_late(self) -> bool:
        return any(self.late_s[name] > most_s for name, most_s in MOST_LATE_S.items())


def join_logs(page: dict[str, Any], server: dict[str, Any], versions: dict[str, str]) -> Recording:
    zero_s, responses = server["zero_s"], server["responses"]
    requests, delivery_s, request_s = [], [], [0.0]
    ends = _by_path(page["ends"], zero_s)
    sent = _by_path(page["sent"], zero_s)
    for response in reversed(responses):  # so that each end goes to the last request before it
        path, arrival_s = response["path"], response["arrival_s"]
        end_s, outcome, buffer_s = response["due_s"], "unfinished", 0.0
        while ends.get(path) and ends[path][-1][0] >= arrival_s:
            end_s, outcome, buffer_s = ends[path].pop()
        if outcome == "ok":
            delivery_s.append(end_s - response["due_s"])
            left_s = [time_s for (time_s,) in sent.get(path, []) if time_s <= arrival_s + CLOCKS_AGREE_S]
            request_s.append(arrival_s - max(left_s, default=arrival_s))
        rung, _, segment = path[1:].partition("/")
        if segment.isdigit():
            times_s = (arrival_s, response["first_byte_s"], end_s)
            requests.append(Request(int(segment), int(rung), response["bytes"], *times_s, buffer_s, outcome))
    late_s = {
        "delivery_p95": float(np.quantile(delivery_s or [0.0], 0.95)),
        "delivery": max(delivery_s, default=0.0),
        "request": max(request_s),
        "timer": page["lag_s"],
    }
    screen = [(time_s - zero_s, position_s) for time_s, position_s in page["screen"]]
    ticks = np.array(page["ticks"], float).reshape(-1, 2) - [zero_s, 0]
    return Recording(
        runs_of(screen), requests[::-1], ticks, late_s, versions, [_logged(each, zero_s) for each in responses]
    )


def _logged(response: dict[str, Any], zero_s: float) -> dict[str, Any]:
    spans_s = {name: round(response[end] - response["arrival_s"], 4) for name, end in SPANS.items()}
    return {
        "time": round(zero_s + response["arrival_s"], 4),
        "url": response["url"],
        "bytes": response["bytes"],
    } | spans_s


def _by_path(rows: list[list[Any]], zero_s: float) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for path, time_s, *rest in rows:
        found.setdefault(path, []).append((time_s - zero_s, *rest))
    return found


def runs_of(screen: list[tuple[float, float]]) -> list[Run]:
    """The runs of playing, from the time and playhead at each start and end of playing."""
    bursts: list[Run] = []
    stopped_s, last_play_s = 0.0, math.inf
    for (start_s, from_s), (end_s, to_s) in zip(screen[::2], screen[1::2], strict=True):
        run = Run(start_s - stopped_s, end_s - start_s, from_s, to_s)
        if len(bursts) > 1 and last_play_s < BURST_S and follows(bursts[-1].to_s, run):
            last = bursts.pop()
            run = Run(last.wait_s + run.wait_s, last.play_s + run.play_s, last.from_s, to_s)
        bursts.append(run)
        stopped_s, last_play_s = end_s, end_s - start_s
    runs = bursts[:1]
    for run in bursts[1:]:
        if run.wait_s < BLINK_S and follows(runs[-1].to_s, run):
            runs[-1] = runs[-1]._replace(play_s=runs[-1].play_s + run.wait_s + run.play_s, to_s=run.to_s)
        else:
            runs.append(run)
    return runs
