"""Clusters that can be read: intervals on some columns, linear equations, or a few directions."""
