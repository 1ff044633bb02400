"""The families of distribution that a row may name, on numpy alone."""
