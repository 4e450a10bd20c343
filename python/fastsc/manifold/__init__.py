"""Self-expression that follows the neighbourhoods of curved data."""
