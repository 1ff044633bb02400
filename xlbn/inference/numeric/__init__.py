"""Numeric nodes: for each question, the model becomes an ordinary discrete graph."""
