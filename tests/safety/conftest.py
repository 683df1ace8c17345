import tarfile

import pytest

from tests.safety.samples import FORMAT_1


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("format-1")
    with tarfile.open(FORMAT_1 / "models.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder
