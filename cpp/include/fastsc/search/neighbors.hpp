#pragma once

#include <cstdint>
#include <fastsc/core/rows.hpp>

namespace fastsc {

/// What makes two rows near, and the value reported for the pair.
enum class Metric : std::uint8_t {
  dot,       ///< A large product.
  abs_dot,   ///< A product of large magnitude. Its sign is reported too.
  euclidean  ///< A small distance.
};

template <class T>
struct Neighbors {
  Matrix<int> indices;  ///< A row for each query, nearest first; ties go to the lower index.
  Matrix<T> values;
};

/// Exactly the `count` rows of `atoms` nearest to each query, without forming all pairs.
/// With `skip_own`, query i never finds atom i.
template <class T>
Neighbors<T> nearest_neighbors(const Rows<T>& atoms, const Rows<T>& queries, Index count,
                               Metric metric, bool skip_own);

/// For each query, the atoms at a distance of at most `bound`, or with a product of at least
/// `bound`. Every pair found is stored, even where its value is zero.
template <class T>
SparseMatrix<T> neighbors_within(const Rows<T>& atoms, const Rows<T>& queries, double bound,
                                 Metric metric, bool skip_own);

}  // namespace fastsc
