"""A trained rule as JavaScript, in Node."""

import json
import os
import shutil
import subprocess

import pytest

import twin

DRIVER = """
const {Rule} = require("./rule.js"), sessions = JSON.parse(require("fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(sessions.flatMap(rows => {
  const rule = new Rule();
  return rows.map(row => {
    const rung = rule.choose({...row, left_s: row.left_s ?? Infinity});
    rule.downloaded(row);
    return rung;
  });
})));
"""
# hls.js never clears the error of a level that it no longer loads.
AFTER_AN_ERROR = """
class Stock { forcedAutoLevel = -1; get nextAutoLevel() { return "stock"; } }
const controller = new (require("./rule.js").config({DefaultConfig: {abrController: Stock}}).abrController)();
const levels = [0, 0, 1].map((loadError, at) => ({loadError, averageBitrate: 1e6 * (at + 1)}));
const media = {currentTime: 0, duration: 600, buffered: {length: 1, start: () => 0, end: () => 30}};
Object.assign(controller, {hls: {levels, media, minAutoLevel: 0, maxAutoLevel: 2}, level: levels[1]});
controller.rule.downloaded({bytes: 1e6, took_s: 0.1, kbps: 2000, segment_s: 4});
const free = controller.nextAutoLevel;
controller.forcedAutoLevel = 0;
console.log(JSON.stringify([free, controller.nextAutoLevel]));
"""
LADDER_KBPS = [250, 500, 900, 1600, 2500, 4000, 6000]
TRAINING = {"sessions": 200, "video": {"duration_s": 60}, "tune": {"trials": 1, "ranges": {"player.abr": ["bola"]}}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    scenario = TRAINING | {"player": {"profile": "hlsjs"}, "viewers": {"model": "none"}}
    return twin.train(scenario, out=tmp_path_factory.mktemp("rules") / "mine", rounds=5).folder


@pytest.fixture
def node():
    if not shutil.which("node"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Node")

    def run(script, given=None):
        command = ["node", "-e", script]
        return json.loads(subprocess.run(command, input=json.dumps(given), capture_output=True, text=True).stdout)

    return run


@pytest.mark.parametrize(("player", "is_live"), [("hlsjs", False), ("dashjs", False), ("shaka", True)])
def test_the_script_makes_the_same_choices(folder, node, player, is_live):
    script = twin.export(folder, player, out="rule.js")
    assert len(script) < 15_000
    scenario = {
        "sessions": 100,
        "record": "segments",
        "viewers": {"model": "none"},
        "video": {"ladder_kbps": LADDER_KBPS, "segment_s": 3, "duration_s": 240, "audio_kbps": 96},
        # With no initialisation segment after it, the buffer at a request is what the rule saw.
        "player": {"profile": player, "init_bytes": 0, "abr": {"name": "learned", "model": folder}},
    }
    requests = twin.run(scenario | ({"live": {}} if is_live else {})).segments.filter(outcome="ok")
    sessions = [
        [
            {
                "ladder_kbps": [kbps + 96 for kbps in LADDER_KBPS],
                "buffer_s": row["request_buffer_s"],
                "left_s": None if is_live else 240 - 3 * row["segment"],
                "bytes": row["bytes"],
                "took_s": row["end_s"] - row["request_s"],
                "kbps": LADDER_KBPS[row["rung"]] + 96,
                "segment_s": 3,
            }
            for row in rows.to_dicts()
        ]
        for rows in requests.partition_by("session")
    ]
    pairs = [pair for pair in zip(node(DRIVER, sessions), requests["rung"], strict=True) if pair[0] >= 0]
    assert len(pairs) > 7000
    assert {ours for _, ours in pairs} == set(range(len(LADDER_KBPS)))
    assert [theirs for theirs, _ in pairs] == [ours for _, ours in pairs]


def test_in_hlsjs_the_rule_goes_on_among_the_levels_without_errors(folder, node):
    twin.export(folder, "hlsjs", out="rule.js")
    assert node(AFTER_AN_ERROR) == [1, "stock"]


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"profile": "exoplayer"}, "lacks the rule"),
        ({"profile": "dashjs", "abandonment": True}, "abandons no download"),
    ],
)
def test_what_a_script_would_not_do_is_refused(folder, keys, says):
    with pytest.raises(twin.TwinError, match=says):
        twin.export({"player": keys | {"abr": {"name": "learned", "model": folder}}})
