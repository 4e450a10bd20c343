"""Methods whose codes use few rows each."""
