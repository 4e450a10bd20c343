#pragma once

#include <fastsc/core/types.hpp>

namespace fastsc {

/// For each row: `DipTest`'s dip and slope, and the three columns that hold its triangle.
struct DipTriangles {
  Vector<double> dips;
  Vector<double> slopes;
  Matrix<int> columns;
};

/// What it takes to differentiate the dip of each row's finite values. A row with none gets NaN.
DipTriangles dip_triangles(const ConstRef<double>& values);

}  // namespace fastsc
