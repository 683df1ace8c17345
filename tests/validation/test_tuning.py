"""Tuning on real traces, judged on others that the search did not see."""

import twin


def test_a_tuned_rule_beats_the_default_at_no_more_bytes(data):
    network = {"traces": [data / "abr" / "traces" / "oboe"], "format": "oboe"}
    tuning = twin.tune("tune-rule", {"network": network, "sessions": 600, "tune.trials": 30}, out=False, jobs=1)
    rows = {row["metric"]: row for row in tuning.confirmation.to_dicts()}
    assert not set(tuning.traces["searched"]) & set(tuning.traces["confirmed"])
    assert rows["qoe_lin"]["verdict"] == "better"
    assert rows["delivered_gb"]["difference"] <= 0
