"""A twin of a service, from its logs: `views` and `titles`, a `player`, `caches`, and its `fidelity` to them."""
