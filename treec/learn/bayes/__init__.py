"""Bayesian CART: chains of trees that sample their posterior."""
