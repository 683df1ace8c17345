"""Every loader of trees refuses damaged ones."""

import re
import shutil

import pytest

import twin
from tests.safety.test_loading import COPY, LOADERS


@pytest.mark.parametrize(("name", "patterns", "load"), LOADERS[2:4] + LOADERS[5:])
def test_a_child_out_of_range_is_refused(models, name, patterns, load):
    shutil.copytree(models / name, COPY)
    files = [path for pattern in patterns for path in COPY.glob(pattern) if b"left_children" in path.read_bytes()]
    assert files
    for path in files:
        whole = path.read_bytes()
        first_child = rb'(left_children":\[|left_children\[\$l#L.{8}).'
        path.write_bytes(re.sub(first_child, rb"\g<1>9", whole, count=1, flags=re.DOTALL))
        with pytest.raises(twin.TwinError, match=f"not a whole model .{path.name} is damaged"):
            load(models)
        path.write_bytes(whole)
