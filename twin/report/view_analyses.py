"""The parts of a views report that describe the data: HIP's studies, competence, the life curve and tag clusters."""

from typing import Any

import numpy as np
import polars as pl

from twin.demand.views.competence import FEWEST_IN_TAIL, exponent_over_time, fit_power_law, relative_competence
from twin.demand.views.hip import AMPLE_STEPS, FEWEST_STEPS, FEWEST_VIEWS, Hip, is_mature, series, spaced_sample
from twin.demand.views.hip_solver import PARAMETERS, hip_curve
from twin.demand.views.hip_studies import parameter_spread, restarts, training_sweep
from twin.demand.views.life_curve import FEWEST_AGES, fit_log_normal, mean_life
from twin.demand.views.panel import Panel
from twin.demand.views.tag_clusters import cluster_tags
from twin.options import option
from twin.report.page import Figure, Part, Table, axes, label
from twin.report.styles import told_apart

HIP_VIDEOS = 100
RESTARTED_VIDEOS = 40
RESTARTS = 20
TAGGED_VIDEOS = 3000
OLDER_VIDEOS = f"videos with {AMPLE_STEPS} steps, or {FEWEST_STEPS} steps and {FEWEST_VIEWS:,} views"
LOG = {"type": "log", "dtick": 1, "exponentformat": "power"}


def analysis_parts(panel: Panel) -> list[Part]:
    """Each analysis gives its part, or says what it lacks."""
    analyses = {
        "Life curve": _life_curve,
        "HIP: endogenous and viral scores": _scores,
        "HIP: how much history it needs": _sweep,
        "HIP: how stable its parameters are": _spread,
        "Uploaders' relative competence": _competence,
        "Tag clusters": _tags,
    }
    results = {heading: analyse(heading, panel) for heading, analyse in analyses.items()}
    parts = [result for result in results.values() if isinstance(result, Part)]
    lacking = [[heading, result] for heading, result in results.items() if isinstance(result, str)]
    if panel.driver is None:
        lacking.append(["HIP: viral score", f"{option('driver', 'COLUMN')}, such as shares or danmaku"])
    if panel.followers is None:
        lacking.append(["HIP: follower mark", "a `followers` column"])
    return [*parts, Part("Analyses not shown", table=Table(["Analysis", "Needs"], lacking))] if lacking else parts


def _life_curve(heading: str, panel: Panel) -> Part | str:
    life = mean_life(panel)
    if life is None:
        return f"views at {FEWEST_AGES} ages or more"
    curve, days = fit_log_normal(life), life.step_days * (np.arange(len(life.shares)) + 0.5)
    which = "that appear during the data" if life.births_seen else "in all"
    text = (
        f"The mean of {life.videos:,} videos {which}, each taken to be new when it is first seen, and scaled so that "
        f"no hit dominates. A log-normal wave on a steady floor explains {curve.explained:.0%} of its variation. "
    )
    if curve.median_days > days[-1]:
        text += "The data end before the wave is half over, so they cannot tell its length."
    else:
        text += f"It is half over by day {curve.median_days:,.1f}, with sigma {curve.sigma:.2f}. "
        text += f"The floor adds {curve.floor:.2%} of it a day."
    data = [_trace("Observed", days, life.shares, "markers"), _trace("Log-normal", days, curve.fitted)]
    layout = axes("Age, days", "Share of views", yaxis={"type": "log", "tickformat": ".2~%"})
    return Part(heading, text, figures=[Figure("Views by age", data, layout)])


def _scores(heading: str, panel: Panel) -> Part | str:
    sample = _mature_sample(panel, HIP_VIDEOS)
    if not len(sample.videos):
        return OLDER_VIDEOS
    model = Hip().fit_curves(sample)
    fits = model.videos.with_row_index("row").sort("views", descending=True)
    text = (
        f"{_sampled(sample, panel)} The endogenous score counts the views that one view leads to, with itself; the "
        f"viral score, those from one unit of the driver. In {fits['endogenous'].null_count()} fits the cascade never "
        "ends, so they have neither. The table has the most viewed."
    )
    if beta := model.mark["beta"]:
        text += f" Branching goes as followers to the power of {beta:.2f}."
    shown = {"Views": "views", "Branching": "branching", "Endogenous": "endogenous"}
    shown |= {} if panel.driver is None else {"Viral": "viral"}
    rows = [[video, *map(_number, values)] for video, *values in fits.select("video", *shown.values()).head(8).rows()]
    top = fits.row(0, named=True)
    views, driver = series(sample, top["row"])
    days = panel.step_days * np.arange(panel.steps - len(views), panel.steps)
    curve = hip_curve(np.array([top[name] for name in PARAMETERS]), driver)
    data = [_trace("Observed", days, views, "markers"), _trace("HIP", days, curve)]
    figures = [Figure(f"The fit to {top['video']}", data, axes("Day", "Views"))]
    if len(driven := fits.filter(pl.col("viral") > 0)):
        points = _trace("", driven["endogenous"], driven["mu"], "markers") | {"text": list(map(label, driven["video"]))}
        layout = axes("Endogenous score", "Direct views a unit of driver (mu)", xaxis=LOG, yaxis=LOG)
        figures.append(Figure("The viral score is the product of these two", [points], layout))
    return Part(heading, text, Table(["Video", *shown], rows), figures)


def _sweep(heading: str, panel: Panel) -> Part | str:
    sample = _mature_sample(panel, HIP_VIDEOS)
    sweep = training_sweep(sample)
    if sweep.is_empty():
        return "videos that are seen in both the first fifth and the second half of the data"
    text = (
        f"Median error in total views over the data's second half, on {sweep['videos'][0]} evenly spaced videos. "
        "The paper's curve runs freely and is told the future of any driver, so it is no real forecast."
    )
    rows = [
        [f"{share:.0%}", f"{steps * panel.step_days:.4g}", f"{paper:.0%}", f"{forecast:.0%}"]
        for share, steps, _, forecast, paper in sweep.rows()
    ]
    return Part(heading, text, Table(["Trained on", "Days", "As in the paper", "As a real forecast"], rows))


def _spread(heading: str, panel: Panel) -> Part | str:
    sample = _mature_sample(panel, RESTARTED_VIDEOS)
    if not len(sample.videos):
        return OLDER_VIDEOS
    text = (
        f"{_sampled(sample, panel)} Each is fitted from {RESTARTS} random starts. Among the fits within 1% of its best "
        "error, this is a parameter's largest value over its smallest. Far above 1, the data do not settle it."
    )
    spread = parameter_spread(restarts(sample, RESTARTS))
    rows = [[name, *map(_number, values)] for name, *values in spread.rows()]
    return Part(heading, text, Table(["Parameter", "Videos", "Median video", "90th percentile"], rows))


def _competence(heading: str, panel: Panel) -> Part | str:
    if panel.uploader is None:
        return "an `uploader` column"
    laws = exponent_over_time(panel)
    if laws.is_empty():
        return f"{FEWEST_IN_TAIL} uploaders with views in one step"
    step, exponents = laws["step"][-1], laws["exponent"].to_numpy()
    shares = relative_competence(panel)[:, step]
    shares, law = -np.sort(-shares[shares > 0]), fit_power_law(shares)
    assert law
    day = f"day {step * panel.step_days:.4g}"
    text = (
        "Each uploader's newest video, as a share of all such videos' views in one step. The power law's exponent is "
        f"{exponents.mean():.2f}, with standard deviation {exponents.std():.2f} over {len(laws)} steps; the paper "
        f"found about 1.5. On {day} it fits the top {law.tail:,} of {len(shares):,} uploaders, from a cutoff of "
        f"{law.cutoff:.2g}, and misses their distribution by {law.distance:.0%} at most."
    )
    ranks, ends = np.unique(np.geomspace(1, len(shares), 300).round().astype(int)), np.array([law.cutoff, shares[0]])
    tail = [
        _trace("Observed", shares[ranks - 1], ranks, "markers"),
        _trace("Power law", ends, law.tail * (ends / law.cutoff) ** (1 - law.exponent)),
    ]
    errors = {"error_y": {"array": laws["standard_error"].to_list(), "thickness": 0.5, "width": 0}}
    over_time = [_trace("", laws["step"] * panel.step_days, exponents, "markers") | errors]
    figures = [
        Figure(f"On {day}", tail, axes("Relative competence", "Uploaders with as much", xaxis=LOG, yaxis=LOG)),
        Figure("The exponent, with its standard error", over_time, axes("Day", "Exponent")),
    ]
    return Part(heading, text, figures=figures)


def _tags(heading: str, panel: Panel) -> Part | str:
    if panel.tags is None:
        return "a `tags` column"
    sample = spaced_sample(panel.take(panel.tags != ""), TAGGED_VIDEOS)
    found = cluster_tags(sample)
    if found is None:
        return "videos that differ in their tags"
    text = f"{_sampled(sample, panel)} They are those with tags, grouped by k-means after an SVD of the tag matrix."
    rows = [[str(cluster), f"{count:,}", ", ".join(tags)] for cluster, count, tags in found.clusters.rows()]
    data = [
        _trace(f"Cluster {cluster}", own["x"], own["y"], "markers") | {"text": list(map(label, own["video"]))}
        for (cluster,), own in found.videos.sort("cluster").group_by("cluster", maintain_order=True)
    ]
    figure = Figure("Videos by their tags", told_apart(data), axes("First component", "Second component"))
    return Part(heading, text, Table(["Cluster", "Videos", "Commonest tags"], rows), [figure])


def _mature_sample(panel: Panel, most: int) -> Panel:
    return spaced_sample(panel.take(is_mature(panel)), most)


def _sampled(sample: Panel, panel: Panel) -> str:
    count, total = len(sample.videos), len(panel.videos)
    return f"All {total:,} videos." if count == total else f"{count:,} of {total:,} videos, evenly spaced."


def _number(value: float | None) -> str:
    if value is None:
        return "endless"
    return f"{value:,.0f}" if 1000 <= value < 1e12 else f"{value:.3g}"


def _trace(name: str, x: Any, y: Any, mode: str = "lines") -> dict[str, Any]:
    x_values, y_values = (pl.Series(values).cast(pl.Float64).fill_nan(None).to_list() for values in (x, y))
    return {"name": name, "x": x_values, "y": y_values, "mode": mode, "marker": {"size": 5}}
