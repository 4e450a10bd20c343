"""Networks that can draw new samples of each cluster."""
