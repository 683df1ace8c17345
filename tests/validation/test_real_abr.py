"""Our `hlsjs` and `shaka` rules beside the players' own ABR classes, which run in Node on the exported settings."""

import json
import os
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import twin
from simulator.abr import RULES
from twin.emulation.parts import PACKAGES

CHANGED = {
    "hlsjs": ({"first_kbps": 1500, "fast_half_life_s": 2, "buffer_s": 12}, {"safety": 0.85, "up_safety": 0.8}),
    "shaka": ({"first_kbps": 400, "slow_half_life_s": 9, "buffer_s": 20}, {"safety": 0.8, "interval_s": 2}),
}


def our_calls(profile, trace, video, keys, parameters):
    """One session's calls to the rule, each with its answer. No progress report is skipped."""
    rule, session = RULES[profile], {"calls": []}
    state = rule.new_own(parameters)

    def noted(name):
        def hook(player, video, _):
            rung = getattr(rule, name)(player, video, state)
            seen = {"time_s": player.time_s, "buffer_s": player.buffer_s, **player.download._asdict()}
            session.update(ladder_kbps=video.ladder_kbps.tolist(), segment_s=video.segment_s, live=player.live)
            session["calls"].append(seen | {"hook": name, "rung": None if rung is None else int(rung)})
            return rung

        return hook

    hooks = {name: noted(name) for name in ("choose", "downloaded", "abandon")}
    twin.play(trace, video, replace(rule, **hooks, parameters={}, state={}), keys)
    return session


@pytest.mark.parametrize("case", ["default", "changed", "live"])
@pytest.mark.parametrize("profile", ["hlsjs", "shaka"])
def test_the_real_class_makes_the_same_choices(data, profile, case):
    script = PACKAGES[profile].path
    if not (shutil.which("node") and script.exists()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs Node, and `{PACKAGES[profile].install}`")
    player, parameters = CHANGED[profile] if case == "changed" else ({}, {})
    keys = {"player": player | {"profile": profile}} | ({"live": {}} if case == "live" else {})
    video = {"files": [data / "abr/videos/sabre/bbb.json"], "duration_s": 300}
    traces = sorted(path for path in (data / "abr/traces/norway_hsdpa_raw").rglob("*") if path.is_file())[::4][:20]
    sessions = [our_calls(profile, trace, video, keys, parameters) for trace in traces]

    settings = twin.export(keys | {"video": video, "player": keys["player"] | {"abr": parameters}})
    job = {"profile": profile, "script": str(script), "settings": settings, "sessions": sessions}
    node = ["node", Path(__file__).with_name("real_abr.js")]
    theirs = json.loads(
        subprocess.run(node, input=json.dumps(job), stdout=subprocess.PIPE, text=True, check=True).stdout
    )
    # A report at which both carry on is no choice, and would flatter the share.
    pairs = np.array(
        [
            (call["rung"], rung, call["hook"] == "abandon")
            for session, rungs in zip(sessions, theirs, strict=True)
            for call, before, rung in zip(session["calls"], [None, *rungs], rungs, strict=False)
            if call["hook"] == "choose" or (call["hook"] == "abandon" and not call["rung"] == rung == before)
        ]
    )
    print(f"{profile}, {case}: {(pairs[:, 0] == pairs[:, 1]).sum()} of {len(pairs)}, {pairs[:, 2].sum()} cancelling")
    assert pairs[:, 2].any() and len(np.unique(pairs[:, 0])) > 4
    assert np.mean(pairs[:, 0] == pairs[:, 1]) >= 0.999
