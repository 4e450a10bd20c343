"""Methods that never form an n x n array."""
