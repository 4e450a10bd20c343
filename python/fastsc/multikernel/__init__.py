"""Self-expression that learns how to weigh several kernels."""
