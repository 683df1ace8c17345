"""Networks inferred from real logs of downloads. Run it to print the figures of docs/validation.md."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import twin
from tests.validation import dashjs_recordings
from twin.inputs.traces import read_traces


def scores(data, name):
    rows = twin.backtest.network(data / f"downloads/{name}_chunks.csv.gz")
    return {(row["model"], row["change"]): (row["bias"], row["error"]) for row in rows.to_dicts()}


def ladder_errors(data, logged, other):
    """The relative error in another ladder's total download time: on the inferred networks, and by plain replay."""
    chunks = pl.read_csv(data / "downloads/emulated_chunks.csv.gz").rename({"trace": "session"})
    chunks.filter(arm=logged).write_csv(path := Path(tempfile.mkdtemp(), "log.csv"))
    inferred_s = replayed_s = 0
    for file in read_traces(path, "downloads"):
        trace, (own, asked) = file.trace, (chunks.filter(arm=arm, session=file.session) for arm in (logged, other))
        edges_s, sent_s, sizes = (
            np.r_[0, trace.duration_s.cumsum()],
            asked["sent_s"].to_numpy(),
            asked["size_bytes"].to_numpy(),
        )
        carried = np.r_[0, (125 * trace.kbps * trace.duration_s).cumsum()]
        flowing_s = sent_s + trace.rtt_ms[edges_s.searchsorted(sent_s, "right") - 1] / 1000
        inferred_s += (np.interp(np.interp(flowing_s, edges_s, carried) + sizes, carried, edges_s) - sent_s).sum()
        last = (own["sent_s"].to_numpy().searchsorted(sent_s, "right") - 1).clip(0)
        replayed_s += (sizes * (own["transfer_ms"] / own["size_bytes"]).to_numpy()[last]).sum() / 1000
    true_s = chunks.filter(arm=other)["transfer_ms"].sum() / 1000
    return inferred_s / true_s - 1, replayed_s / true_s - 1


def other_rules(data):
    """For each recorded playback and each other rule, that rule's error against its recordings on the same trace."""
    folder, path = data / "dashjs", Path(tempfile.mkdtemp(), "log.csv")
    real = pl.read_csv(folder / "sessions.csv").filter(pl.col("trace") != "constant")
    pl.read_csv(folder / "requests.csv").join(real, "session", "semi").write_csv(path)
    means = real.group_by("trace", "rule").agg(pl.mean("mean_bitrate_kbps", "stall_s"))
    kbps = pl.col("rung").replace_strict(dict(enumerate([300, 600, 1100, 1800, 3000, 4500])))
    frames = []
    for rule in dashjs_recordings.RULES:
        sessions, rungs = dashjs_recordings.simulate(
            folder, rule, network={"traces": [{"path": path, "format": "downloads"}]}
        )
        logged = pl.col("trace").str.extract_groups(r"session=(?P<trace>.*)-(?P<logged>.*)-").struct.unnest()
        ours = sessions.join(rungs.group_by("session").agg(kbps=kbps.mean()), "session").select(
            logged, "rule", "kbps", ours_s="stall_s"
        )
        frames.append(ours.filter(pl.col("logged") != rule).join(means, ["trace", "rule"]))
    return pl.concat(frames).select(
        bitrate=pl.col("kbps") / pl.col("mean_bitrate_kbps") - 1, stall_s=pl.col("ours_s") - pl.col("stall_s")
    )


@pytest.mark.parametrize("change", ["doubled", "halved"])
def test_puffers_downloads_are_predicted_far_better_than_by_replay(data, change):
    found = scores(data, "puffer")
    (bias, error), (plain_bias, plain_error) = found["capacity", change], found["replay", change]
    assert abs(bias) < abs(plain_bias) / 5
    assert error < plain_error / 2


@pytest.mark.parametrize("arms", [("bba_low", "bba_full"), ("bba_full", "bba_low")])
def test_one_ladders_log_predicts_the_others_download_time(data, arms):
    inferred, replayed = ladder_errors(data, *arms)
    assert abs(inferred) < abs(replayed) / 10


def test_one_rules_downloads_predict_anothers_playback_as_the_true_traces_do(data):
    errors, on_true_traces = other_rules(data), dashjs_recordings.on_demand_errors(data)
    assert errors["bitrate"].abs().median() < 1.5 * on_true_traces["bitrate_error"].median()
    assert abs(errors["stall_s"].mean()) < on_true_traces["stall_error_s"].mean()


if __name__ == "__main__":
    shared = Path(__file__).parents[3] / "shared" / "data"
    print(*(f"{name}: {scores(shared, name)}" for name in ("puffer", "xatu")), sep="\n")
    print(ladder_errors(shared, "bba_low", "bba_full"), ladder_errors(shared, "bba_full", "bba_low"))
    print(other_rules(shared).select(pl.all().abs().median(), mean_stall_s=pl.mean("stall_s"), cases=pl.len()))
