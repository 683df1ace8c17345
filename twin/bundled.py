"""Where the bundled scenarios and traces are."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
# A wheel has both folders inside this package, and a clone has them beside it.
_HOME = _PACKAGE if (_PACKAGE / "traces" / "families.toml").exists() else _PACKAGE.parent
SCENARIOS = _HOME / "scenarios"
TRACE_FAMILIES = _HOME / "traces" / "families.toml"
