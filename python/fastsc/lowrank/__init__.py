"""Methods with dense codes: least squares, low rank and block diagonal."""
