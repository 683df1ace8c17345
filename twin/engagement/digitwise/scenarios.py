"""The paper's Scenarios 1 to 4: which fits each makes, and which columns it shows."""

from dataclasses import replace

from simulator.errors import TwinError
from twin.engagement.digitwise.options import ARCHITECTURES, Options

HORIZONS_S = (10.0, 60.0, 120.0, 300.0, 600.0)
THRESHOLDS = (0.0, 0.02, 0.05, 0.2)  # and the one in the options
THRESHOLD_HORIZON_S = 120.0

FIT_TIMES = ("sensitivities_fit_s", "viewer_search_s", "unified_fit_s")
COLUMNS: dict[int | None, tuple[str, ...]] = {
    None: ("first_s", "balanced_mae", "views", "viewers", "features"),
    1: ("first_s", *FIT_TIMES),
    2: ("first_s", "balanced_mae", "mae_reduction"),
    3: ("first_s", "threshold", "features", *FIT_TIMES),
    4: ("first_s", "threshold", "bin_accuracy", "within_10_points", "completion_accuracy", "quit_ratio_pcc"),
}


def plan_fits(scenario: int | None, options: Options, has_events: bool) -> list[Options]:
    """The options of each fit in a scenario. Horizons are swept only if the log has events and none is given."""
    if scenario not in COLUMNS:
        raise TwinError(f"digitwise has no scenario {scenario} to backtest. Choose 1, 2, 3 or 4.")
    if scenario is None:
        return [options]
    base = replace(options, benchmark=scenario <= 2)
    by_horizon = [base]
    if has_events and options.first_s is None:
        by_horizon = [replace(base, first_s=first_s) for first_s in HORIZONS_S]
        base = replace(base, first_s=THRESHOLD_HORIZON_S)
    by_threshold = [replace(base, threshold=threshold) for threshold in sorted({*THRESHOLDS, options.threshold})]
    fits = {1: by_horizon, 2: by_horizon, 3: by_threshold, 4: by_horizon + by_threshold}[scenario]
    architectures = ARCHITECTURES if scenario in (1, 3) else (options.architecture,)
    return list(dict.fromkeys(replace(fit, architecture=kind) for kind in architectures for fit in fits))
