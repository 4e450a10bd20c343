"""Truncated SVD, singular value thresholding and matrices kept in factors."""

from fastsc.linalg.factored import Factored
from fastsc.linalg.svd import Svd, polar, row_space, svt, symmetric_eigen, truncated_svd

__all__ = ["Factored", "Svd", "polar", "row_space", "svt", "symmetric_eigen", "truncated_svd"]
