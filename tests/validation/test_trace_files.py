"""The trace readers and the synthetic families, against public data sets."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from twin.inputs.traces import find_traces, fit
from twin.inputs.traces.bundled import FAMILIES

FITTED_TO = {
    "lte": ["ghent_4g_raw"],
    "3g": ["norway_hsdpa_raw"],
    "broadband": ["fcc_cooked", "sabre_json/sd_fs", "sabre_json/hd_fs"],
    "5g": ["lumos_5g", "irish_5g"],
}


@pytest.fixture
def folder(data):
    return data / "abr" / "traces"


@pytest.mark.parametrize(
    ("source", "format", "count"),
    [
        ("norway_hsdpa_raw", "hsdpa", 58),
        ("ghent_4g_raw", "hsdpa", 27),
        ("pensieve_norway_test", "pensieve", 95),
        ("fcc_cooked", "pensieve", 59),
        ("lumos_5g", "pensieve", 81),
        ("oboe", "oboe", 286),
        ("mahimahi", "mahimahi", 4),
        ("sabre_json", "sabre", 94),
        ("irish_5g", "gnettrack", 9),
        ("starlink", "starlink", 1),
        ("cadvise", "cadvise", 8),
        ("twitch_profiles", "csv", 10),
        ("../../dashjs/traces", "csv", 4),
    ],
)
def test_every_file_is_recognised_and_playable(folder, source, format, count):
    files = find_traces(source, folder, format if format in ("pensieve", "oboe") else None)
    assert [file.format for file in files] == [format] * count
    for file in files:
        assert np.isfinite([file.trace.duration_s, file.trace.kbps]).all()
        assert file.trace.duration_s.min() > 0 and file.trace.kbps.min() >= 0 and file.trace.mean_kbps > 0


@pytest.mark.parametrize("source", ["norway_hsdpa_raw", "ghent_4g_raw"])
def test_a_raw_log_keeps_its_bytes_and_its_time(folder, source):
    for file in find_traces(source, folder):
        sizes, intervals_ms = np.loadtxt(file.path, usecols=(4, 5), unpack=True)
        assert file.trace.length_s == pytest.approx(intervals_ms.sum() / 1000)
        assert file.trace.duration_s @ file.trace.kbps == pytest.approx(8 * sizes[intervals_ms > 0].sum() / 1000)


def test_starlinks_rates_are_megabits(folder):
    (file,) = find_traces("starlink", folder)
    np.testing.assert_allclose(np.sort(file.trace.kbps), 1000 * pl.read_csv(file.path)["download"].sort())


def test_lumos_rates_are_megabits_and_the_first_is_unused(folder):
    for file in find_traces("lumos_5g", folder, "pensieve"):
        np.testing.assert_allclose(file.trace.kbps, 1000 * np.loadtxt(file.path)[1:, 1])


def test_raw_logs_agree_with_sabres_conversions(folder):
    raw = {file.path.stem: file.trace for file in find_traces("*_raw", folder)}
    converted = find_traces("sabre_json/?Glogs", folder)
    assert len(converted) == 14
    for file in converted:
        np.testing.assert_array_equal(raw[file.path.stem].duration_s, file.trace.duration_s)
        np.testing.assert_allclose(raw[file.path.stem].kbps, file.trace.kbps, rtol=0, atol=1)


def test_sabre_rows_are_exactly_as_given(folder):
    for file in find_traces("sabre_json", folder):
        rows = [
            [row["duration_ms"] / 1000, row["bandwidth_kbps"], row["latency_ms"]]
            for row in json.loads(file.path.read_text())
        ]
        assert np.column_stack([file.trace.duration_s, file.trace.kbps, file.trace.rtt_ms]).tolist() == rows


def test_mahimahi_totals_are_exact(folder):
    for file in find_traces("mahimahi", folder):
        packets = len(file.path.read_text().split())
        assert file.trace.duration_s @ file.trace.kbps == pytest.approx(12 * packets, rel=1e-12)


def real_traces(folder, family):
    return [file.trace for source in FITTED_TO[family] for file in find_traces(source, folder, "pensieve")]


@pytest.mark.parametrize("family", FITTED_TO)
def test_the_bundled_parameters_are_the_fitted_ones(folder, family):
    for key, value in asdict(fit.fit_family(real_traces(folder, family))).items():
        assert FAMILIES[family]["fit"][key] == pytest.approx(value, rel=0.02, abs=0.002), key


@pytest.mark.parametrize("family", FITTED_TO)
def test_generated_statistics_match_the_real_ones(folder, family):
    real = fit.windows_kbps(real_traces(folder, family))
    generated = [file.trace.kbps for file in find_traces(family, Path())]

    def deciles(windows, statistic):
        return np.quantile([statistic(kbps) for kbps in windows], [0.1, 0.5, 0.9])

    def variation(kbps):
        return kbps.std() / kbps.mean()

    def outage_share(windows):
        return np.mean([fit.in_outage(kbps).mean() for kbps in windows])

    assert deciles(generated, np.mean) == pytest.approx(deciles(real, np.mean), rel=0.1)
    assert deciles(generated, variation) == pytest.approx(deciles(real, variation), rel=0.2)
    assert fit.autocorrelation(generated) == pytest.approx(fit.autocorrelation(real), abs=0.13)
    assert outage_share(generated) == pytest.approx(outage_share(real), rel=0.5)
