#pragma once

// From codes to an affinity: `keep_largest`, then `normalize_rows`, then `symmetrize`.

#include <fastsc/core/rows.hpp>

namespace fastsc {

/// In each row, the fewest entries of largest magnitude that hold the share `mass` of its l1 norm,
/// and at most `count` of them. Ties go to the lower column.
template <class T>
SparseMatrix<T> keep_largest(const Rows<T>& C, Index count, double mass = 1);

/// |C| + |C|', entry by entry.
template <class T>
DenseOrSparse<T> symmetrize(const Rows<T>& C);

}  // namespace fastsc
