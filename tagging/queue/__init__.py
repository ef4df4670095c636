"""Decide who tags what next."""
