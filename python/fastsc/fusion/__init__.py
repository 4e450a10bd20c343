"""The default estimator on several views, on a graph, and with a few known labels."""
