"""Posteriors for many cases at once."""
