"""Networks that learn from a graph over the rows."""
