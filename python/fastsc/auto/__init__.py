"""The automatic default: many cheap graphs, judged without labels, and the best ones merged."""
