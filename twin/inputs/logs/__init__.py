"""Player logs."""
