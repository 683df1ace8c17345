"""Prints the oldest version of each library that pyproject.toml allows, as constraints for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [each for name, listed in project["optional-dependencies"].items() if name != "dev" for each in listed]
for requirement in project["dependencies"] + extras:
    print(re.sub(r"(\[.*\])?>=", "==", requirement))
