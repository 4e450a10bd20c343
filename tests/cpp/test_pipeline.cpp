// The search, the coders and the spectral step, each against a direct computation.

#include <fastsc/graph/affinity.hpp>
#include <fastsc/graph/spectral.hpp>
#include <fastsc/prepare/rows.hpp>
#include <fastsc/represent/coders.hpp>
#include <fastsc/represent/ridge.hpp>
#include <fastsc/search/neighbors.hpp>
#include <numbers>

#include "check.hpp"

namespace fastsc::test {
namespace {

Matrix<double> unit_rows(Index rows, Index cols) {
  return std::get<Matrix<double>>(normalize_rows<double>(gaussian<double>(rows, cols, 1)));
}

/// Each row's residual times every row. The codes' optimality conditions are stated in these.
Matrix<double> correlations(const Matrix<double>& X, const Matrix<double>& C) {
  const Matrix<double> residuals = X - C.lazyProduct(X);
  return residuals.lazyProduct(X.transpose());
}

TEST(the_nearest_neighbour_is_that_of_brute_force) {
  const Matrix<float> X = gaussian<float>(700, 5, 0);
  const Matrix<float> queries = gaussian<float>(25, 5, 1);
  const auto found = nearest_neighbors<float>(X, queries, 3, Metric::euclidean, false);
  for (Index q = 0; q < queries.rows(); ++q) {
    Index nearest = 0;
    const float distance = (X.rowwise() - queries.row(q)).rowwise().norm().minCoeff(&nearest);
    CHECK(found.indices(q, 0) == nearest);
    CHECK_NEAR(found.values(q, 0), distance, 1e-5);
  }
  CHECK_THROWS(std::invalid_argument, nearest_neighbors<float>(X, X, 700, Metric::dot, true));
}

TEST(elastic_net_codes_meet_their_optimality_conditions) {
  const Matrix<double> X = unit_rows(90, 11);
  const auto codes = elastic_net_codes<double>(X, X, {.relative_gamma = false, .tol = 1e-8});
  const Matrix<double> C = codes.coefficients;
  const Matrix<double> pull = 50 * correlations(X, C) - 0.1 * C;
  CHECK(codes.convergence.converged);
  for (Index i = 0; i < X.rows(); ++i) {
    CHECK(C(i, i) == 0);
    for (Index j = 0; j < X.rows(); ++j) {
      CHECK(i == j || std::abs(pull(i, j)) <= 0.9 + 1e-6);
      CHECK(C(i, j) == 0 || std::abs(pull(i, j) - std::copysign(0.9, C(i, j))) <= 1e-6);
    }
  }
}

TEST(omp_leaves_a_residual_orthogonal_to_its_atoms) {
  const Matrix<double> X = unit_rows(60, 11);
  const SparseMatrix<double> C = omp_codes<double>(X, X, {.n_nonzero = 4});
  CHECK(C.nonZeros() == 4 * X.rows());
  CHECK(correlations(X, C).cwiseProduct(Matrix<double>(C)).norm() < 1e-10);
}

TEST(ridge_codes_have_no_gradient_off_the_diagonal) {
  const Matrix<double> X = unit_rows(40, 11);
  const Matrix<double> C = ridge_codes<double>(X, 0.3);
  Matrix<double> gradient = correlations(X, C) - 0.3 * C;
  gradient.diagonal() = C.diagonal();
  CHECK(gradient.norm() < 1e-10);
}

TEST(a_ring_has_pairs_of_equal_eigenvalues) {
  constexpr Index kNodes = 200;
  Matrix<double> next = Matrix<double>::Zero(kNodes, kNodes);
  for (Index i = 0; i < kNodes; ++i) next(i, (i + 1) % kNodes) = -1;
  const auto W = symmetrize<double>(keep_largest<double>(next, 1));
  const auto found = spectral_embedding<double>(W, 5, {.tol = 1e-7});
  for (Index p = 0; p < 5; ++p) {
    const Index waves = (p + 1) / 2;
    CHECK_NEAR(found.values[p], std::cos(2 * std::numbers::pi * waves / kNodes), 1e-8);
  }
}

TEST(weakly_linked_groups_are_cut_apart) {
  const Matrix<float> W = Matrix<float>::NullaryExpr(
      120, 120, [](Index i, Index j) { return i % 3 == j % 3 ? 1.0F : 0.05F; });
  const Labels labels = spectral_clustering<float>(W, 3).labels;
  for (Index i = 0; i < 120; ++i) {
    for (Index j = 0; j < 3; ++j) CHECK((labels[i] == labels[j]) == (i % 3 == j));
  }
}

}  // namespace
}  // namespace fastsc::test
