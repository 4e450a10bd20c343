// Elastic-net subspace clustering of rows drawn from three subspaces of R^30.

#include <exception>
#include <fastsc/fastsc.hpp>
#include <iostream>

using Matrix = fastsc::Matrix<double>;
constexpr int kClusters = 3;
constexpr int kRowsEach = 60;

Matrix draw_subspaces() {
  fastsc::Random random(0);
  const auto gaussian = [&](int rows, int cols) -> Matrix {
    return Matrix::NullaryExpr(rows, cols, [&] { return random.normal(); });
  };
  Matrix X(kClusters * kRowsEach, 30);
  for (int c = 0; c < kClusters; ++c)
    X.middleRows(c * kRowsEach, kRowsEach) = gaussian(kRowsEach, 5) * gaussian(5, 30);
  return X;
}

fastsc::Labels cluster(const Matrix& X) {
  const auto rows = fastsc::normalize_rows<double>(X);
  const auto codes = fastsc::elastic_net_codes<double>(rows, rows, {.gamma = 50, .l1_ratio = 0.9});
  const auto affinity = fastsc::symmetrize<double>(codes.coefficients);
  return fastsc::spectral_clustering<double>(affinity, kClusters).labels;
}

int main() try {
  const fastsc::Labels labels = cluster(draw_subspaces());
  for (int c = 0; c < kClusters; ++c) {
    const int label = labels[c * kRowsEach];
    const auto together = (labels.segment(c * kRowsEach, kRowsEach).array() == label).count();
    std::cout << "subspace " << c << ": " << together << " rows in a cluster of "
              << (labels.array() == label).count() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
