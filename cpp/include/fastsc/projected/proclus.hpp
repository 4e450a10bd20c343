#pragma once

#include <cstdint>
#include <fastsc/core/types.hpp>

namespace fastsc {

struct ProclusOptions {
  Index n_clusters = 8;
  double avg_dims = 2;  ///< Axes per cluster, on average. Each gets at least two, if X has two.
  Index n_init = 10;
  std::uint64_t seed = 0;
};

struct ProclusResult {
  Labels labels;      ///< As `assign_to_medoids` gives them.
  Labels medoids;     ///< Row numbers.
  Matrix<bool> axes;  ///< Clusters by columns.
  double cost = 0;    ///< The mean distance to a cluster's centroid, on its axes.
};

/// k-medoids in which each cluster has its own axes (Aggarwal et al., 1999).
ProclusResult proclus(const ConstRef<double>& X, const ProclusOptions& options);

/// Each row's nearest medoid, by the mean absolute difference on that medoid's axes. A row is -1 if
/// every medoid has another medoid nearer than the row.
Labels assign_to_medoids(const ConstRef<double>& X, const ConstRef<double>& medoids,
                         const ConstRef<bool>& axes);

}  // namespace fastsc
