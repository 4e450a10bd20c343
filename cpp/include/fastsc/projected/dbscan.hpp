#pragma once

#include <fastsc/core/types.hpp>

namespace fastsc {

struct DensityClusters {
  /// Components of core rows, numbered by their first core row. A border row joins the
  /// lowest-numbered one that it touches, and the other rows are -1.
  Labels labels;
  Vector<bool> is_core;
};

/// A row is core if `min_samples` rows, itself included, lie within `eps` (Ester et al., 1996).
/// Memory is linear in the rows, whatever `eps` is.
DensityClusters dbscan(const ConstRef<double>& X, double eps, Index min_samples);

}  // namespace fastsc
