"""A small, valid, synthetic file of each format that we parse."""

import json
import struct
from pathlib import Path

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


def table(header, rows, separator=","):
    return "\n".join([header] * bool(header) + [separator.join(map(str, row)) for row in rows]) + "\n"


SCENARIO = """seed: 1
sessions: 4
video: {duration_s: 20, segment_s: 2, ladder_kbps: [300, 800]}
network:
  traces: [synthetic/lte/001]
  scale: 1.5
player: &player
  abr: {name: bola, gamma: 5}
  buffer_s: 12
viewers: {model: population, count: 3}
sweep:
  player.buffer_s: [10, 20]
compare: {key: player.buffer_s}
expect:
  stall_ratio: {max: 0.5}
"""
SERVICE = """demand:
  days: 1
  videos: 20
  views_per_day: 50
  genres: {news: {uploads_per_day: 2}}
  events: [{kind: premiere, day: 0.5, views: 10}]
cdn: {edges: 2, capacity: 5%, policy: lru, origin_mbps: 100}
"""
TRACES = {
    "headed.csv": table("duration_s,bandwidth_kbps,rtt_ms", [(1, 900, 20), (2.5, 0, 30), (1, 1500, 20)]),
    "dated.csv": table("time;rate_mbps", [(f"2024-03-21 10:00:0{n}", f"{n},5") for n in range(4)], ";"),
    "sabre.json": json.dumps([{"duration_ms": 1000, "bandwidth_kbps": 900, "latency_ms": 20}] * 2),
    "cadvise.json": json.dumps([{"duration": 5, "clientIngress": 900, "serverEgress": 0, "clientLatency": 20}] * 2),
    "gnettrack.csv": table("Timestamp,DL_bitrate,PINGAVG", [(f"2020.02.21_10.00.0{n}", 900, 20) for n in range(4)]),
    "hsdpa.log": table("", [(1289406399 + n, 549692 + 1000 * n, 59.85, 10.78, 248069, 1008) for n in range(3)], " "),
    "starlink.csv": table(
        "timestamp_start_dl,timestamp_end_dl,download", [(1.7e9 + n, 1.7e9 + n + 1, 90.5) for n in range(3)]
    ),
    "mahimahi.txt": table("", [(1 + 50 * n,) for n in range(220)]),
}
MPD = """<?xml version="1.0"?>
<MPD type="static" mediaPresentationDuration="PT6S"><Period start="PT0S"><AdaptationSet mimeType="video/mp4">
{}
</AdaptationSet></Period></MPD>
"""
VIDEOS = {
    "template.mpd": MPD.format(
        '<SegmentTemplate timescale="10" duration="20" startNumber="1" media="$RepresentationID$/$Number%03d$.m4s"/>\n'
        '<Representation id="a" bandwidth="300000" height="360"/>\n<Representation id="b" bandwidth="800000"/>'
    ),
    "timeline.mpd": MPD.format(
        '<SegmentTemplate timescale="10" media="$Time$.m4s"><SegmentTimeline>\n<S t="0" d="20" r="1"/>\n'
        '<S d="20" r="-1"/>\n</SegmentTimeline></SegmentTemplate><Representation id="a" bandwidth="300000"/>'
    ),
    "list.mpd": MPD.format(
        '<Representation id="a" bandwidth="300000"><SegmentList duration="3"><Initialization range="0-99"/>\n'
        '<SegmentURL mediaRange="100-99999"/>\n<SegmentURL mediaRange="100000-199999"/>\n</SegmentList>'
        "</Representation>"
    ),
    "indexed.mpd": MPD.format(
        '<Representation id="a" bandwidth="300000"><BaseURL>indexed.mp4</BaseURL>\n'
        '<SegmentBase indexRange="0-55"/></Representation>'
    ),
    "media.m3u8": '#EXTM3U\n#EXT-X-TARGETDURATION:2\n#EXT-X-MAP:URI="all.mp4",BYTERANGE="700@0"\n'
    + "#EXTINF:2.0,\n#EXT-X-BYTERANGE:75000@700\nall.mp4\n" * 2
    + "#EXT-X-ENDLIST\n",
    "master.m3u8": '#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,GROUP-ID="a",NAME="a",URI="audio.m3u8"\n'
    '#EXT-X-STREAM-INF:BANDWIDTH=300000,RESOLUTION=640x360,CODECS="avc1.4d401f",AUDIO="a"\nmedia.m3u8\n'
    "#EXT-X-STREAM-INF:BANDWIDTH=800000,AVERAGE-BANDWIDTH=700000\nother.m3u8\n",
    "movie.json": json.dumps(
        {"segment_duration_ms": 2000, "bitrates_kbps": [300, 800], "segment_sizes_bits": [[600000, 1600000]] * 2}
    ),
    "sizes.csv": table("duration_s,bytes_300,bytes_800", [(2, 75000, 200000)] * 3),
}
SECONDS_AND_MBPS = table("", [(0, 0.9), (1, 1.25), (2, 0.8), (3, 0.7)], " ")
MILLISECONDS_AND_KBPS = table("", [(0, 900), (1000, 1200.5), (2000, 800), (3000, 700)], " ")
SIZE_LIST = table("", [(75000,), (76000,), (74000,)])
SIDX = struct.pack(">I4sB3xII8x2xH6I", 56, b"sidx", 0, 1, 1000, 2, 99000, 3000, 0, 99000, 3000, 0)
REQUESTS = {
    "requests.csv": table("time,object,size,site", [(1_700_000_000 + n, f"o{n % 2}", 100, "east") for n in range(4)]),
    "access.log": '- - - [21/Mar/2024:10:00:00 +0000] "GET /a.m4s?CMCD=bl%3D1 HTTP/1.1" 206 500 "bytes=0-499"\n' * 3,
    "requests.jsonl": '{"reqTimeSec": 1700000000.5, "reqPath": "/a", "statusCode": 206, "bytes": "5", "range": "0-4"}\n'
    * 3,
    "w3c.log": "#Fields: date time cs-uri-stem sc-status sc-bytes\n" + "2024-03-21\t10:00:00\t/a\t200\t500\n" * 3,
    "requests.bin": b"".join(struct.pack("<IqIq", n, n % 2, 100, -1) for n in range(4)),
}
MUX_EVENTS = [
    {"sequenceNumber": n, "type": kind, "viewerTime": 1_700_000_000_000 + 9000 * n, "playheadTime": 9000 * (n == 2)}
    for n, kind in enumerate(["viewstart", "playing", "viewend"])
]
PLAYER_LOGS = {
    "bitmovin.csv": table(
        "impression_id,custom_user_id,video_id,video_duration,sequence_number,state,duration,videotime_start,"
        "videotime_end,video_bitrate",
        [("a,u,v,60000,0,startup,800,0,0,0",), ("a,u,v,60000,1,playing,20000,0,20000,1000000",)],
    ),
    "mux.jsonl": json.dumps(
        {"viewId": "1", "viewerUserId": "u", "videoId": "v", "videoDuration": 60000, "events": MUX_EVENTS}
    ),
    "mux.csv": table(
        "view_id,viewer_user_id,video_id,view_start,video_duration,view_max_playhead_position,view_playing_time,"
        "video_startup_time,rebuffer_count,rebuffer_duration,weighted_average_bitrate",
        [("1,u,v,2024-03-21 10:00:00,100000,40000,40000,1000,1,5000,1500000",)],
    ),
    "watching.csv": table("viewer,video,duration_s,watch_share", [("u", "v", 60, 0.5), ("w", "v", 60, 0.25)]),
}
VIEWS = table("video,day,views", [(video, f"2024-03-{day}", 90 - day) for video in "ab" for day in range(20, 24)])
UPLOADS = table("time,tags,views", [(f"2024-03-{day} 10:05", "cats|pets", 5) for day in range(13, 30)])
RELEASES = table("title,release,views,genre", [(f"t{day}", f"2024-03-{day}", day, "news") for day in range(20, 24)])
