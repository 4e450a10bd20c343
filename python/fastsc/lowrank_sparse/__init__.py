"""Methods whose codes are both sparse and of low rank."""
