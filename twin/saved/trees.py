"""XGBoost's trees in files. It trusts what it loads, and a wrong length or index crashes it, so both are checked."""

import json
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from xgboost import Booster

NUMBERS = {b"i": ">i1", b"U": ">u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
LEAF, ROOTS_PARENT = -1, 2**31 - 1


def load_trees(path: Path) -> "Booster":
    from xgboost import Booster

    content = path.read_bytes()
    try:
        learner = (json.loads(content) if path.suffix == ".json" else _read_ubjson(BytesIO(content)))["learner"]
        if not _is_sound(learner):
            raise ValueError("its trees are malformed")
        booster = Booster({"nthread": 1}, model_file=bytearray(content))
        booster.inplace_predict(np.zeros((1, booster.num_features())))  # it checks its settings only when first used
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{path.name} is damaged") from error
    return booster


def _is_sound(learner: dict[str, Any]) -> bool:
    sizes, model = learner["learner_model_param"], learner["gradient_booster"]["model"]
    trees, outputs = model["trees"], int(sizes["num_target"])
    return (
        learner["gradient_booster"]["name"] == "gbtree"
        and sizes["num_class"] == "0"
        and 0 < outputs <= len(trees)
        and not any(map(len, model.get("cats", {}).values()))
        and model["gbtree_model_param"] == {"num_parallel_tree": "1", "num_trees": str(len(trees))}
        and list(model["tree_info"]) == [index % outputs for index in range(len(trees))]
        and list(model["iteration_indptr"]) == list(range(0, len(trees) + 1, outputs))
        and all(tree["id"] == index and _is_tree(tree, sizes["num_feature"]) for index, tree in enumerate(trees))
    )


def _is_tree(tree: dict[str, Any], features: str) -> bool:
    """Whether this is a tree of numeric splits, with the nodes numbered in pairs as they were grown."""
    left, right, parents, splits = (
        np.asarray(tree[name]).astype(np.int64, casting="safe")
        for name in ("left_children", "right_children", "parents", "split_indices")
    )
    nodes, forks = len(left), parents[1::2]
    children = np.full((2, nodes), LEAF)
    children[:, forks] = np.arange(1, nodes).reshape(-1, 2).T
    sizes = {"num_deleted": "0", "num_feature": features, "num_nodes": str(nodes), "size_leaf_vector": "1"}
    columns = {name: values for name, values in tree.items() if name not in ("id", "tree_param")}
    return bool(
        tree["tree_param"] == sizes
        and all(len(values) == (0 if name.startswith("categories") else nodes) for name, values in columns.items())
        and np.array_equal([left, right], children)
        and np.array_equal(parents, [ROOTS_PARENT, *forks.repeat(2)])
        and len(set(forks)) == len(forks)
        and ((forks >= 0) & (forks < np.arange(1, nodes, 2))).all()
        and ((splits >= 0) & (splits < int(features))).all()
        and not np.any(tree["split_type"])
        and np.isfinite(tree["split_conditions"]).all()
    )


def _read_ubjson(stream: BytesIO) -> Any:
    """The part of Universal Binary JSON that XGBoost writes."""

    def numbers(kind: bytes, count: int) -> Any:
        return np.frombuffer(stream.read(count * np.dtype(NUMBERS[kind]).itemsize), NUMBERS[kind], count)

    def length(kind: bytes) -> int:
        if kind != b"L" or (count := int(numbers(kind, 1)[0])) < 0:
            raise ValueError("not a length")
        return count

    def text(kind: bytes) -> str:
        return stream.read(length(kind)).decode()

    kind = stream.read(1)
    if kind == b"{":
        return {text(first): _read_ubjson(stream) for first in iter(lambda: stream.read(1), b"}")}
    if kind == b"[":
        form = stream.read(1)
        typed, form = (stream.read(1), stream.read(1)) if form == b"$" else (b"", form)
        if form != b"#":
            raise ValueError("a list without a length")
        count = length(stream.read(1))
        return numbers(typed, count) if typed else [_read_ubjson(stream) for _ in range(count)]
    return text(stream.read(1)) if kind == b"S" else numbers(kind, 1)[0]
