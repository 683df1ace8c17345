"""Rules and policies that users bring as Python files."""
