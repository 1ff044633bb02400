"""Answers that are drawn at random. The same seed gives the same result."""
