"""Variable elimination: a plan is made from shapes alone, and one function executes it."""
