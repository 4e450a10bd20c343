#pragma once

#include <fastsc/projected/dbscan.hpp>
#include <optional>

namespace fastsc {

struct FourCOptions {
  double eps = 0;  ///< The radius of a neighbourhood, in the units of X.
  Index min_samples = 10;
  std::optional<Index> max_dimension = {};  ///< Of a core row. Empty is one below the columns.
  double delta = 0.1;  ///< A direction is strong from this share of the largest local variance.
  double kappa = 20;   ///< Squared distances along the other directions count this many times.
};

struct FourCResult {
  DensityClusters clusters;
  Labels local_dimensions;  ///< The strong directions of each row's neighbourhood.
};

/// DBSCAN among rows whose neighbourhoods are flat and aligned (Böhm et al., 2004).
FourCResult four_c(const ConstRef<double>& X, const FourCOptions& options);

}  // namespace fastsc
