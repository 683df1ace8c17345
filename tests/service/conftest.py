import pytest

import twin
from benchmarks.made_up_service import Service, as_log, write_cloudfront


@pytest.fixture(scope="session")
def service():
    return Service(views_per_day=1500, titles=150, edge_gb=5)


@pytest.fixture(scope="session")
def fitted(service, tmp_path_factory):
    """The fit to its CloudFront log, and the scenario's path."""
    folder = tmp_path_factory.mktemp("service")
    write_cloudfront(as_log(service.requests()), folder / "access.log")
    return twin.fit.service(folder / "access.log", out=folder / "twin"), folder / "twin/scenario.yaml"


@pytest.fixture(scope="session")
def requests():
    """Those of a very small service."""
    return Service(views_per_day=100, titles=12, edge_gb=0.5).requests()
