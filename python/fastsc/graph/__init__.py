"""Graph convolution without a network."""
