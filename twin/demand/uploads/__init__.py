"""Uploads by genre, as Hawkes processes and their simpler rivals."""
