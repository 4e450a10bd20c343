"""Networks whose codes are combinations of one another, and their kin."""
