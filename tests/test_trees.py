import json
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
import xgboost

from twin.saved.folders import add_to_model
from twin.saved.opening import saved_files
from twin.saved.trees import load_trees

ROWS = np.random.default_rng(0).random((200, 3))
FORMATS = ["ubj", "json"]


@pytest.fixture
def booster():
    settings = {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.9], "max_depth": 2, "nthread": 1}
    return xgboost.train(settings, xgboost.DMatrix(ROWS, ROWS[:, 0], nthread=1), 1)


def with_a_byte_changed(content):
    random = np.random.default_rng(0)
    for place in random.choice(len(content), 300, replace=False):
        yield content[:place] + bytes([content[place] ^ 1 << random.integers(8)]) + content[place + 1 :]


def test_saved_trees_open_here_and_in_xgboost(booster):
    add_to_model("model", {"trees.ubj": booster})
    for loaded in (saved_files(Path("model"))["trees.ubj"], xgboost.Booster(model_file="model/trees.ubj")):
        np.testing.assert_array_equal(loaded.inplace_predict(ROWS), booster.inplace_predict(ROWS))


def test_any_changed_byte_is_refused(booster):
    add_to_model("model", {"trees.ubj": booster})
    for content in with_a_byte_changed((path := Path("model/trees.ubj")).read_bytes()):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"trees\.ubj is damaged"):
            saved_files(path.parent)["trees.ubj"]


@pytest.mark.parametrize("format", FORMATS)
def test_under_a_forged_manifest_a_changed_byte_is_refused_or_cannot_crash(booster, format):
    path, opened = Path(f"trees.{format}"), []
    for content in with_a_byte_changed(bytes(booster.save_raw(format))):
        path.write_bytes(content)
        with suppress(ValueError):
            opened.append(load_trees(path))
    assert 0 < len(opened) < 100
    assert all(loaded.inplace_predict(ROWS).shape == (200, 2) for loaded in opened)


@pytest.mark.parametrize(
    ("column", "value"),
    [("left_children", 0), ("right_children", 10**8), ("parents", -9), ("split_indices", 3), ("split_type", 1)],
)
def test_a_forged_node_is_refused(booster, column, value):
    saved = json.loads(booster.save_raw("json"))
    saved["learner"]["gradient_booster"]["model"]["trees"][0][column][1] = value
    Path("trees.json").write_text(json.dumps(saved))
    with pytest.raises(ValueError, match="is damaged"):
        load_trees(Path("trees.json"))
