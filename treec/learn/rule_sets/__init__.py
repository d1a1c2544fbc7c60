"""Simplify a classification tree into a short list of rules, of which the first that matches decides."""
