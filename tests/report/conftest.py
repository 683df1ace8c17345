import pytest

import twin

HOSTILE = "<img src=x onerror=a()><a href='evil'>"


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Runs a small scenario and saves it, since only a saved run replays sessions."""

    def saved(**scenario):
        small = {"viewers": {"model": "population", "count": 30}, "video": {"duration_s": 60}, "record": "summary"}
        small |= {} if "demand" in scenario else {"sessions": 60}
        return twin.run(small | scenario, out=tmp_path_factory.mktemp("run") / "out", jobs=1)

    return saved


@pytest.fixture(scope="session")
def sweep(run):
    """200 variants."""
    sizes = {"player.buffer_s": list(range(10, 30)), "video.max_kbps": [4500, 3000, 1800, 1100, 600]}
    return run(sessions=20, sweep={"player.abr": ["throughput", "bola"]} | sizes)


@pytest.fixture(scope="session")
def service(run):
    """A CDN under two conditions, with markup in a label of each kind."""
    return run(
        demand={"days": 2, "videos": 20, "uploads_per_day": 2, "views_per_day": 60},
        replications=5,
        cdn={"edges": 1},
        sweep={
            "network": {"mobile": {"traces": ["lte", "3g"]}, "</script>" + HOSTILE: {"traces": ["broadband"]}},
            "player": {"plain": {"abr": "throughput"}, HOSTILE: {"abr": "bola"}},
            "cdn.policy": ["lru", "fifo"],
        },
    )
