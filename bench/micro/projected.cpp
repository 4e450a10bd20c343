#include <fastsc/projected/clique.hpp>
#include <fastsc/projected/four_c.hpp>

#include "workloads.hpp"

namespace fastsc::bench {
namespace {

Matrix<double> uniform(Index rows, Index cols) {
  Random random(0);
  return Matrix<double>::NullaryExpr(rows, cols, [&] { return random.uniform(); });
}

/// Two lines and two planes of side 1, and a tenth of the rows uniform.
Matrix<double> flats(Index rows) {
  Matrix<double> X = uniform(rows, 10);
  const Index size = rows * 9 / 40;
  for (Index c = 0; c < 4; ++c) {
    const Matrix<double> basis = gaussian<double>(1 + c / 2, 10, c).rowwise().normalized();
    auto group = X.middleRows(c * size, size);
    const Matrix<double> flat = group.leftCols(basis.rows()).lazyProduct(basis);
    group = (flat + 0.002 * gaussian<double>(size, 10, 4 + c)).rowwise() + X.row(rows - 1 - c);
  }
  return X;
}

void clique_100000x20(benchmark::State& state) {
  Matrix<double> X = uniform(100'000, 20);
  Index c = 0;
  for (const Index axes : {3, 4, 4, 5}) {  // Each group lies across a border on each of its axes.
    auto group = X.block(20'000 * c, 5 * c, 20'000, axes).array();
    group = 0.15 + 0.2 * static_cast<double>(c) + 0.1 * group;
    ++c;
  }
  measure(state, 0, [&] { return clique<double>(X, {.density_threshold = 0.005}); });
}
BENCHMARK(clique_100000x20)->Apply(on_1_and_2_threads);

void four_c_20000x10(benchmark::State& state) {
  const Matrix<double> X = flats(20'000);
  const FourCOptions options{.eps = 0.08, .min_samples = 20, .max_dimension = 2, .kappa = 50};
  measure(state, 0, [&] { return four_c(X, options); });
}
BENCHMARK(four_c_20000x10)->Apply(on_1_and_2_threads);

void dbscan_200000x10(benchmark::State& state) {
  const Matrix<double> X = flats(200'000);
  measure(state, 0, [&] { return dbscan(X, 0.03, 20); });
}
BENCHMARK(dbscan_200000x10)->Apply(on_1_and_2_threads);

}  // namespace
}  // namespace fastsc::bench
