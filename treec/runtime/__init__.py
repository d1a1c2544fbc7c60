"""Scoring tables: the model as flat arrays, and the kernel that runs them."""
