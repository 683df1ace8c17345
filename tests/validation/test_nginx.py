"""Expiry and ranges, beside nginx's `proxy_cache` on loopback. Run it for the two hit ratios."""

import http.client
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

import twin

# nginx counts whole seconds, and an object is valid through its last: for a second more than it is told, less the
# part of one that had passed when it was stored.
VALID_S, TTL_S, LENGTH_S = 3, 3.5, 14
FILES, SLICES, SLICE_BYTES = 40, 4, 16384
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp; uwsgi_temp_path temp; scgi_temp_path temp;
  proxy_cache_path cache keys_zone=edge:1m;
  log_format requests '$msec,$uri,$status,$body_bytes_sent,$http_range';
  server {{ listen unix:{folder}/origin; root files; access_log origin.log; }}
  server {{
    listen 127.0.0.1:{port};
    access_log edge.log requests;
    slice {slice};
    proxy_cache edge; proxy_cache_key $uri$slice_range; proxy_cache_valid 200 206 {valid}s;
    proxy_set_header Range $slice_range;
    location / {{ proxy_pass http://unix:{folder}/origin; }}
  }}
}}
"""


def request_for_a_while(port):
    """Ranges of one or two slices, of files with Zipf's popularity. Returns the slices that they touch."""
    rng, popularity = np.random.default_rng(0), 1 / np.arange(1, FILES + 1)
    connection, end_s, touched = http.client.HTTPConnection("127.0.0.1", port), time.monotonic() + LENGTH_S, 0
    while time.monotonic() < end_s:
        file, first = rng.choice(FILES, p=popularity / popularity.sum()), rng.integers((SLICES - 1) * SLICE_BYTES)
        last = first + rng.integers(SLICE_BYTES)
        connection.request("GET", f"/{file}.mp4", headers={"Range": f"bytes={first}-{last}"})
        assert len(connection.getresponse().read()) == last - first + 1
        touched += last // SLICE_BYTES - first // SLICE_BYTES + 1
        time.sleep(rng.exponential(0.005))
    return touched


def hit_ratios(nginx):
    """Of slices: nginx's own, from what reached its origin; and those of a replay with and without expiry."""
    with tempfile.TemporaryDirectory() as name, socket.socket() as spare:
        folder = Path(name)
        (folder / "files").mkdir()
        for file in range(FILES):
            (folder / "files" / f"{file}.mp4").write_bytes(bytes(SLICES * SLICE_BYTES))
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
        spare.close()
        (folder / "nginx.conf").write_text(
            CONFIGURATION.format(folder=folder, port=port, slice=SLICE_BYTES, valid=VALID_S)
        )
        with subprocess.Popen([nginx, "-p", folder, "-c", "nginx.conf", "-e", "error.log"]) as server:
            try:
                while not (folder / "nginx.pid").exists():
                    assert server.poll() is None, (folder / "error.log").read_text()
                    time.sleep(0.02)
                touched = request_for_a_while(port)
            finally:
                server.terminate()
        log = folder / "log.csv"
        log.write_text("time,url,status,size,range\n" + (folder / "edge.log").read_text())
        rows = [twin.cache(log, "lru", "1GB", score_from="start", slice=SLICE_BYTES, ttl=ttl) for ttl in (TTL_S, None)]
        fetched = len((folder / "origin.log").read_text().splitlines())
    return 1 - fetched / touched, *(1 - row["miss_ratio"].item() for row in rows)


def test_a_replay_hits_as_nginx_does():
    if not (nginx := shutil.which("nginx")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs nginx")
    real, replayed, without_expiry = hit_ratios(nginx)
    assert replayed == pytest.approx(real, abs=0.02)
    assert without_expiry > real + 0.05


if __name__ == "__main__":
    print("nginx {:.2%}, the replay {:.2%}; without expiry {:.2%}".format(*hit_ratios("nginx")))
