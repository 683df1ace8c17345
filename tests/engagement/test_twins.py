import numpy as np
import pytest
from scipy.stats import spearmanr

import twin
from twin.engagement.fit import fit_twins
from twin.engagement.population import Population
from twin.experiment.scenario.viewers_schema import Viewers
from twin.experiment.world.audiences import load_audience
from twin.experiment.world.trial import log_population


def test_twins_recover_who_is_impatient(tmp_path):
    fitted = load_audience(Viewers(model="twins"), tmp_path).sensitivities
    assert spearmanr(fitted["impatience"], Population().sensitivities(200)["impatience"]).statistic > 0.9


def test_twins_predict_the_effect_of_rules_on_the_population():
    rules = ["throughput", "bola", "bba", {"name": "fixed", "rung": 0}, {"name": "fixed", "rung": 3}]
    result = twin.run({"sweep": {"viewers.model": ["population", "twins"], "player.abr": rules}})
    true, predicted = result.comparison.filter(metric="engagement")["difference"].to_numpy().reshape(2, -1)
    assert np.abs(true).min() > 0.01
    assert predicted == pytest.approx(true, abs=0.01)
    assert "synthetic" in result.about["basis"]["viewers"]


@pytest.mark.parametrize(
    ("logged_sessions", "change"),
    [(400, {"first_kbps": [400, 1200]}), (50, {"start_buffer_s": [0, 8]})],
    ids=["early quitting is not blamed on the opening rung", "a few exits show the effect of start-up"],
)
def test_twins_predict_a_change_to_the_opening(tmp_path, logged_sessions, change):
    video, population = {"ladder_kbps": [400, 1200, 2800, 5000]}, Population(logged_sessions=logged_sessions)
    arms = [{"video": video, "player": {"abr": rule}} for rule in ("dashjs", "bola", "bba")]
    fit_twins(log_population(population, 30, arms)).save(tmp_path)
    viewers = {"true": {"model": "population", "count": 30}, "fitted": {"twins": tmp_path}}
    sweep = {"viewers": viewers} | {f"player.{key}": values for key, values in change.items()}
    result = twin.run({"sessions": 3000, "video": video, "sweep": sweep})
    true, fitted = result.comparison.filter(metric="engagement").to_dicts()
    assert fitted["low"] < true["difference"] < fitted["high"]
    assert fitted["difference"] == pytest.approx(true["difference"], abs=0.012)


def test_a_cap_is_not_blamed_for_the_switches_that_came_with_poor_pictures_in_the_log(tmp_path):
    population = Population(kind="threshold", preset="episodes", logged_sessions=60)
    service = {
        "video": {"ladder_kbps": [400, 800, 1600, 3000, 5800], "duration_s": 1500, "segment_s": 4},
        "network": {"traces": ["lte", "broadband", "3g"]},
    }
    arms = [service | {"player": {"abr": rule}} for rule in ("throughput", "bola", "dashjs", "bba")]
    fit_twins(log_population(population, 200, arms)).save(tmp_path)
    viewers = {"true": {"model": "population", "population": population}, "fitted": {"twins": tmp_path}}
    sweep = {"viewers": viewers, "video.max_kbps": [5800, 1600]}
    result = twin.run(service | {"sessions": 3000, "player": {"abr": "throughput"}, "sweep": sweep})
    true, fitted = result.comparison.filter(metric="engagement").to_dicts()
    assert (true["verdict"], fitted["verdict"]) == ("better", "unknown")
    assert fitted["low"] < true["difference"] < fitted["high"]
