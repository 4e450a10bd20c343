#pragma once

#include <fastsc/projected/dbscan.hpp>
#include <functional>

#include "projected/range_index.hpp"

namespace fastsc {

/// What a variant of DBSCAN demands beyond the radius. Both take positions, and may be empty.
struct DensityRules {
  std::function<bool(Index)> may_be_core;
  std::function<bool(Index, Index)> related;  ///< Symmetric.
};

DensityClusters cluster_by_density(const RangeIndex& index, Index min_samples,
                                   const DensityRules& rules);

}  // namespace fastsc
