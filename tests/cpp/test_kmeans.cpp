#include <fastsc/cluster/kmeans.hpp>

#include "check.hpp"

namespace fastsc::test {
namespace {

TEST(kmeans_ends_at_a_fixed_point_of_lloyds_iteration) {
  const Matrix<double> wide = gaussian<double>(301, 7, 1);
  const auto X = wide.leftCols(5);  // Rows need not be contiguous.
  const auto fit = kmeans<double>(X, 6, {.n_init = 2, .tol = 0});
  CHECK(fit.convergence.converged);
  Matrix<double> pulls = Matrix<double>::Zero(6, 5);
  double inertia = 0;
  for (Index i = 0; i < X.rows(); ++i) {
    Index nearest = 0;
    inertia += (fit.centres.rowwise() - X.row(i)).rowwise().squaredNorm().minCoeff(&nearest);
    CHECK(fit.labels[i] == nearest);
    pulls.row(nearest) += X.row(i) - fit.centres.row(nearest);
  }
  CHECK(pulls.isZero(1e-10));
  CHECK_NEAR(fit.inertia, inertia, 1e-9);
}

TEST(kmeans_refuses_more_clusters_than_rows) {
  CHECK_THROWS(std::invalid_argument, kmeans<float>(gaussian<float>(3, 2, 0), 4));
}

}  // namespace
}  // namespace fastsc::test
