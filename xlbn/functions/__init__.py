"""The worksheet functions. Each is declared once, and `catalogue` has them all for the hosts."""
