"""Names for the arrays that pass between modules."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Records: TypeAlias = NDArray[Any]
Record: TypeAlias = Any  # one element of Records; compiled code gets it by reference


def record_type(**fields: Any) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, both compiled and under a debugger.

    There, an array method hides a field of its name, such as `item` or `trace`.
    """
    kinds = [np.dtype(kind) for kind in fields.values()]
    # numpy does not align a nested record, so the layout is worked out with 8-byte words in its place.
    words = [np.dtype((np.int64, -(-kind.itemsize // 8))) if kind.base.names else kind for kind in kinds]
    layout = np.dtype(list(zip(fields, words, strict=True)), align=True)
    offsets = [place[1] for place in (layout.fields or {}).values()]
    described: Any = {"names": list(fields), "formats": kinds, "offsets": offsets, "itemsize": layout.itemsize}
    return np.dtype((np.record, np.dtype(described, align=True)))


def new_record(dtype: np.dtype[Any], **values: Any) -> Record:
    record = np.zeros(1, dtype)[0]
    for name, value in values.items():
        record[name] = value
    return record


def joined(parts: list[Records]) -> Records:
    """Records end to end. numpy would go field by field, and lay them out anew."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
