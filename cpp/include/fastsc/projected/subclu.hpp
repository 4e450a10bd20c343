#pragma once

#include <fastsc/core/types.hpp>
#include <limits>
#include <vector>

namespace fastsc {

struct SubcluOptions {
  double eps = 0;  ///< The radius of a neighbourhood, in the units of X.
  Index min_samples = 10;
  Index max_dimension = std::numeric_limits<int>::max();
  Index max_subspaces = 100'000;  ///< A search that would try more subspaces throws.
  bool stop_at_limit = false;     ///< Return the whole levels found instead of throwing.
};

struct SubspaceCluster {
  std::vector<int> dimensions;
  std::vector<int> members;  ///< Ascending.
  bool maximal = true;       ///< No cluster of more dimensions projects into it.
};

struct SubcluResult {
  /// The main clusters, then the other maximal ones, then the rest; each by most axes, then rows.
  std::vector<SubspaceCluster> clusters;
  /// Main clusters are far denser than chance, and hold mostly rows that no better one holds.
  Index n_main = 0;
  Labels labels;    ///< Each row's first main cluster, or -1.
  double gain = 0;  ///< How well the main clusters compress the rows, to compare radii by.
  bool truncated = false;
};

/// DBSCAN in every subset of the columns that are not constant (Kailing et al., 2004).
SubcluResult subclu(const ConstRef<double>& X, const SubcluOptions& options);

}  // namespace fastsc
