"""Networks that learn from two augmentations of each row."""
