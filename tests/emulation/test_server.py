import http.client
import threading
import time

import pytest

from twin.emulation.server import Content, Link, Server

CHUNK = (b"\0\0\0\x08moof" + b"\0\0\0\x0amdatab").hex()
CONTENT = {
    "manifest": "{began}",
    "playlist": ["head\n", "0\n", "1\n", ""],
    "init": b"\0\0\0\x08moov".hex(),
    "init_bytes": 100,
    "chunks": [[CHUNK, CHUNK]] * 2,
    "segment_bytes": [[1001, 25_000]] * 2,
    "segment_s": 2.0,
    "live_edge_s": None,
}


def test_the_link_starts_at_its_offset_waits_out_an_outage_and_loops():
    link = Link([2, 1, 1], [1000, 0, 4000], [0.1, 0.2, 0.3], offset_s=1)
    assert [link.rtt_s(time_s) for time_s in (0, 1.5, 2.5, 3.5)] == [0.1, 0.2, 0.3, 0.1]
    ends_s = [link.time_of(link.bits_by(0) + bits) for bits in (500, 1000, 3000, 5000, 6000)]
    assert ends_s == pytest.approx([0.5, 1, 2.5, 3, 4])


def test_a_segment_has_the_scenarios_size_and_live_chunks_wait_for_the_encoder():
    body = Content(**CONTENT | {"live_edge_s": 3.0}).body("/0/1", 0)
    assert [(exists_s, len(chunk)) for exists_s, chunk in body] == [(0, 500), (1, 501)]
    assert body[0][1][8:18] == (492).to_bytes(4) + b"mdatab"


def test_a_live_playlist_lists_only_the_segments_that_exist():
    content = Content(**CONTENT | {"live_edge_s": 3.0})
    assert b"".join(part for _, part in content.body("/0/playlist", 0)) == b"head\n0\n"


@pytest.fixture
def served(tmp_path):
    (tmp_path / "dash.js").write_text("player")
    link = {"duration_s": [1], "bps": [1e6], "rtt_s": [0.05], "offset_s": 0}
    with Server(
        {"link": link, "fault": None, "content": CONTENT, "page": {"/dash.js": str(tmp_path / "dash.js")}}
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def get(path):
            connection = http.client.HTTPConnection(*server.server_address, timeout=30)
            connection.request("GET", path)
            with connection.getresponse() as response:
                return response.status, response.read()

        get("/manifest")
        yield server, get
        server.shutdown()


def test_a_response_takes_the_rtt_and_then_follows_the_bandwidth(served):
    server, get = served
    assert len(get("/1/0")[1]) == 25_000
    logged = server.responses[-1]
    assert logged["due_s"] - logged["arrival_s"] == pytest.approx(0.05 + 0.2)
    assert time.time() - server.zero_s >= logged["due_s"] - 0.001


def test_it_serves_its_own_content_alone_on_loopback(served):
    server, get = served
    assert server.server_address[0] == "127.0.0.1"
    assert get("/dash.js") == (200, b"player")
    assert len(get("/0/init")[1]) == 100
    assert {get(path)[0] for path in ("/server.py", "/../dash.js", "/2/0", "/0/2", "/0/-1")} == {404}
