"""A loopback server for one playback, whose responses follow a trace.

It is a script of the standard library alone, so that it starts at once and nothing else delays its writes. It reads
its job from a line of standard input and prints its port. When that input closes, it prints its log and ends.
"""

import itertools
import json
import math
import re
import sys
import threading
import time
from bisect import bisect_left, bisect_right
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

WRITE_S, PACKET_BYTES = 0.04, 1460
BOX_HEADER_BYTES = 8
ONLY_THIS_SERVER = "default-src 'self' 'unsafe-inline' blob: data:"
Chunk = tuple[float, bytes]  # when it exists, and its bytes


class Link:
    """A looping trace, entered `offset_s` in. It shares no code with the simulator, which it is there to check."""

    def __init__(self, duration_s: list[float], bps: list[float], rtt_s: list[float], offset_s: float) -> None:
        self._bps, self._rtt_s, self._offset_s = bps, rtt_s, offset_s
        self._starts_s = [0.0, *itertools.accumulate(duration_s)]
        self._bits = [0.0, *itertools.accumulate(span * rate for span, rate in zip(duration_s, bps, strict=True))]

    def rtt_s(self, time_s: float) -> float:
        return self._rtt_s[self._place(time_s)[1]]

    def bits_by(self, time_s: float) -> float:
        """The bits that the link can have carried by this time."""
        laps, row, into_s = self._place(time_s)
        return laps * self._bits[-1] + self._bits[row] + into_s * self._bps[row]

    def time_of(self, bits: float) -> float:
        """When its cumulative capacity reaches this."""
        laps, bits = divmod(bits, self._bits[-1])
        if bits == 0:
            laps, bits = laps - 1, self._bits[-1]
        row = bisect_left(self._bits, bits) - 1
        into_s = (bits - self._bits[row]) / self._bps[row]
        return laps * self._starts_s[-1] + self._starts_s[row] + into_s - self._offset_s

    def _place(self, time_s: float) -> tuple[float, int, float]:
        laps, into_s = divmod(time_s + self._offset_s, self._starts_s[-1])
        row = bisect_right(self._starts_s, into_s) - 1
        return laps, row, into_s - self._starts_s[row]


@dataclass(frozen=True)
class Content:
    manifest: str
    playlist: list[str]  # of any rung, for HLS: its head, each segment's lines, and on demand its end
    init: str  # in hexadecimal, as the chunks are
    init_bytes: int
    chunks: list[list[str]]  # by segment
    segment_bytes: list[list[int]]  # by segment and rung
    segment_s: float
    live_edge_s: float | None  # at time 0

    def body(self, path: str, zero_s: float, now_s: float = 0.0) -> list[Chunk]:
        """Empty if there is no such thing."""
        if path == "/manifest":
            began = datetime.fromtimestamp(zero_s - (self.live_edge_s or 0), UTC)
            return [(0, self.manifest.format(began=f"{began:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z").encode())]
        match = re.fullmatch(r"/([0-9]{1,3})/(init|playlist|[0-9]{1,9})", path)
        if not match or (rung := int(match[1])) >= len(self.segment_bytes[0]):
            return []
        if match[2] == "playlist":
            listed = (
                len(self.playlist) if self.live_edge_s is None else 1 + (self.live_edge_s + now_s) // self.segment_s
            )
            return [(0, "".join(self.playlist[: int(listed)]).encode())]
        if match[2] == "init":
            init = bytes.fromhex(self.init)
            spare = max(self.init_bytes - len(init), BOX_HEADER_BYTES)
            return [(0, init + (spare.to_bytes(4) + b"free").ljust(spare, b"\0"))]
        if (segment := int(match[2])) >= len(self.chunks):
            return []
        size, count = self.segment_bytes[segment][rung], len(self.chunks[segment])
        return [
            (
                0 if self.live_edge_s is None else (segment + (index + 1) / count) * self.segment_s - self.live_edge_s,
                padded(bytes.fromhex(chunk), (size + index) // count),
            )
            for index, chunk in enumerate(self.chunks[segment])
        ]


def padded(fragment: bytes, size: int) -> bytes:
    """The filler goes inside the `mdat`, since dash.js times a live chunk up to the end of that box."""
    mdat, whole = int.from_bytes(fragment[:4]), fragment.ljust(size, b"\0")
    return whole[:mdat] + (len(whole) - mdat).to_bytes(4) + whole[mdat + 4 :]


class Server(ThreadingHTTPServer):
    def __init__(self, job: dict[str, Any]) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.link, self.content = Link(**job["link"]), Content(**job["content"])
        self.page = {path: Path(file).read_bytes() for path, file in job["page"].items()}
        self.zero_s = 0.0  # when the manifest was asked for: time 0 of the trace and of the log
        self.responses: list[dict[str, Any]] = []
        self.fault: dict[str, Any] | None = job["fault"]

    def fails(self, path: str, now_s: float) -> bool:
        """Whether a request meets the fault."""
        if not self.fault or not path.endswith(ending := f"/{self.fault['segment']}"):
            return False
        first_s = next((each["arrival_s"] for each in self.responses if each["path"].endswith(ending)), now_s)
        return bool(now_s < first_s + self.fault["seconds"])


class Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # the player abandoned the download
            super().handle()

    def do_GET(self) -> None:
        server, now_s = self.server, time.time()
        self.url, self.path = self.path, self.path.partition("?")[0]
        if self.path == "/manifest":
            server.zero_s = server.zero_s or now_s
        if self.path in server.page:
            text = server.page[self.path]
            self._send_headers("text/html" if self.path == "/" else "text/javascript", len(text))
            self.wfile.write(text)
        elif server.zero_s and (body := server.content.body(self.path, server.zero_s, now_s - server.zero_s)):
            self._send_shaped(body, now_s - server.zero_s)
        else:
            self.send_error(404)

    def log_message(self, format: str, *args: Any) -> None:
        """Nothing goes to the terminal."""

    def _send_shaped(self, body: list[Chunk], arrival_s: float) -> None:
        link = self.server.link
        due_s = arrival_s + link.rtt_s(arrival_s)
        entry: dict[str, Any] = {"path": self.path, "arrival_s": arrival_s, "first_byte_s": due_s, "bytes": 0}
        fault = self.server.fault if self.server.fails(self.path, arrival_s) else None
        self.server.responses.append(entry)
        entry |= {"due_s": due_s, "url": self.url}
        self._sleep_until(due_s)
        if fault and fault["is_silent"]:
            self.rfile.read()  # until the player hangs up
        if fault:
            self.send_error(502)
            return
        kind = "application/dash+xml" if self.path == "/manifest" else "video/mp4"
        self._send_headers(kind, sum(len(chunk) for _, chunk in body))
        for exists_s, chunk in body:
            due_s, sent = max(due_s, exists_s), 0
            bits_before = link.bits_by(due_s)
            end_s = link.time_of(bits_before + 8 * len(chunk))
            # dash.js times a live chunk from its first bytes, so those are not held back to fill a write.
            first_s = link.time_of(bits_before + 8 * PACKET_BYTES) if len(body) > 1 else math.inf
            while sent < len(chunk):
                due_s = min(due_s + WRITE_S, end_s, first_s if due_s < first_s else math.inf)
                allowed = len(chunk) if due_s == end_s else max(int((link.bits_by(due_s) - bits_before) / 8), sent)
                self._sleep_until(due_s)
                entry["due_s"] = due_s
                entry["bytes"] += self.wfile.write(chunk[sent:allowed])
                sent = allowed

    def _send_headers(self, kind: str, size: int) -> None:
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(size))
        self.send_header("Cache-Control", "no-store")
        self.send_header("Content-Security-Policy", ONLY_THIS_SERVER)
        self.end_headers()

    def _sleep_until(self, time_s: float) -> None:
        time.sleep(max(self.server.zero_s + time_s - time.time(), 0))


def main() -> None:
    server = Server(json.loads(sys.stdin.readline()))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    print(server.server_port)
    sys.stdin.read()
    print(json.dumps({"zero_s": server.zero_s, "responses": server.responses}))


if __name__ == "__main__":
    with suppress(BrokenPipeError, json.JSONDecodeError):  # whoever started it has gone
        main()
