"""Every file format that users bring, read into checked tables and arrays."""
