"""Self-expression in the feature space of one kernel."""
