#pragma once

#include "projected/tuple_set.hpp"
#include "projected/unit_counter.hpp"

namespace fastsc {

/// The dense units of all subspaces of one dimension.
struct UnitLevel {
  TupleSet units;
  std::vector<int> counts;
};

struct UnitSearch {
  Index min_count;
  bool prune;
  Index max_dimension;
  Index max_units;
  bool stop_at_limit;  ///< Past `max_units`, keep the whole levels found instead of throwing.
};

struct DenseUnits {
  std::vector<UnitLevel> levels;  ///< From one dimension up.
  bool truncated = false;
};

DenseUnits find_dense_units(const UnitCounter& counter, const UnitSearch& search);

}  // namespace fastsc
