#pragma once

#include "projected/range_index.hpp"

namespace fastsc {

/// The strong directions of each row's neighbourhood, by position in a `RangeIndex`.
struct LocalBases {
  struct Place {
    int dimension = 0;
    Index offset = 0;
  };
  std::vector<Place> places;
  /// For each leaf, its rows' orthonormal directions, each padded like a point. A row whose
  /// directions fill the space stores none.
  std::vector<std::vector<double>> directions;

  [[nodiscard]] const double* basis(Index position) const {
    return directions[position / kLeafRows].data() + places[position].offset;
  }
};

/// A direction is strong if its variance is at least `delta` times the largest.
LocalBases local_pca(const RangeIndex& index, double delta);

}  // namespace fastsc
