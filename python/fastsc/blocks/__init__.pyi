from .products import gram as gram
from .products import matmul as matmul
