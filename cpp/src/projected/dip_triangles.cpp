#include <cmath>
#include <fastsc/core/parallel.hpp>
#include <fastsc/projected/dip.hpp>
#include <fastsc/projected/dip_triangles.hpp>
#include <iterator>

namespace fastsc {

DipTriangles dip_triangles(const ConstRef<double>& values) {
  Vector<double> dips = Vector<double>::Constant(values.rows(), NAN);
  Vector<double> slopes = Vector<double>::Zero(values.rows());
  Matrix<int> columns = Matrix<int>::Zero(values.rows(), 3);
  for_each_tile(values.rows(), tile_size_for(values.cols()), [&](const Tile& tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      const auto row = values.row(i);
      std::vector<double> present;
      std::ranges::copy_if(row, std::back_inserter(present),
                           [](double value) { return std::isfinite(value); });
      if (present.empty()) continue;
      const DipTest test = dip_test(std::move(present));
      dips[i] = test.dip;
      slopes[i] = test.slope;
      for (int corner = 0; corner < 3; ++corner) {
        const auto place = std::find(row.begin(), row.end(), test.triangle.at(corner));
        columns(i, corner) = static_cast<int>(place - row.begin());
      }
    }
  });
  return {std::move(dips), std::move(slopes), std::move(columns)};
}

}  // namespace fastsc
