#pragma once

#include <cstdint>
#include <fastsc/core/types.hpp>

namespace fastsc {

struct KMeansOptions {
  Index n_init = 10;
  Index max_iter = 300;
  double tol =
      1e-4;  ///< The centres' squared shift that ends a run, over the mean column variance.
  std::uint64_t seed = 0;
};

template <class T>
struct KMeans {
  Labels labels;
  Matrix<T> centres;
  double inertia = 0;  ///< The sum of squared distances to the centres.
  Convergence convergence;
};

/// The best of `n_init` runs of Lloyd's iteration, each from greedy k-means++.
/// An emptied cluster takes the row farthest from its centre.
template <class T>
KMeans<T> kmeans(const ConstRef<T>& X, Index n_clusters, const KMeansOptions& options = {});

/// One run from the given centres.
template <class T>
KMeans<T> kmeans_from(const ConstRef<T>& X, const ConstRef<T>& centres,
                      const KMeansOptions& options = {});

}  // namespace fastsc
