"""Saved results and models: one kind of folder, written whole, with a manifest that is checked on the way back."""
