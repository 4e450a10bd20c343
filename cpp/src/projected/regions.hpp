#pragma once

#include "projected/main_clusters.hpp"

namespace fastsc {

/// Measures, on a grid, the room that clusters of any shape take up.
class Regions {
 public:
  static constexpr int kIntervals = 16;

  /// No cluster counts as narrower than `least_width`.
  Regions(const ConstRef<double>& X, double least_width);

  [[nodiscard]] const Matrix<Bin>& bins() const { return bins_; }
  [[nodiscard]] bool varies(Index axis) const { return ranges_[axis] > 0; }
  [[nodiscard]] ClusterOutline outline(std::span<const int> axes, std::span<const int> rows) const;

 private:
  struct Occupancy {
    double cells = 0;
    double pairs = 0;  ///< Of rows that share a cell.
  };
  [[nodiscard]] Occupancy occupancy(std::span<const int> axes, std::span<const int> rows,
                                    int ignored_axis) const;

  const ConstRef<double>& X_;
  double least_width_;
  Eigen::RowVectorXd ranges_;
  Matrix<Bin> bins_;
};

}  // namespace fastsc
