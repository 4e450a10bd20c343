// The stages of sparse subspace clustering. Operations are counted as a dense product would need
// them, so op/s compares directly with that of `product_2000_cubed`.

#include <fastsc/graph/affinity.hpp>
#include <fastsc/graph/spectral.hpp>
#include <fastsc/prepare/rows.hpp>
#include <fastsc/represent/coders.hpp>
#include <fastsc/represent/ridge.hpp>
#include <fastsc/search/neighbors.hpp>

#include "workloads.hpp"

namespace fastsc::bench {
namespace {

constexpr Index kRows = 10000;
constexpr Index kColumns = 200;
constexpr double kAllPairs = 2.0 * kRows * kRows * kColumns;

/// Unit rows near ten subspaces of dimension 20.
Matrix<float> noisy_subspaces(Index rows = kRows) {
  Matrix<float> X = gaussian<float>(rows, kColumns);
  const Index each = rows / 10;
  for (Index c = 0; c < 10; ++c) {
    X.middleRows(c * each, each) +=
        gaussian<float>(each, 20, c + 1).lazyProduct(gaussian<float>(20, kColumns, c + 11));
  }
  return std::get<Matrix<float>>(normalize_rows<float>(X));
}

void nearest_10_of_10000x200(benchmark::State& state) {
  const auto X = noisy_subspaces();
  measure(state, kAllPairs,
          [&] { return nearest_neighbors<float>(X, X, 10, Metric::euclidean, true); });
}
BENCHMARK(nearest_10_of_10000x200)->Apply(on_1_and_2_threads);

void radius_10000x200(benchmark::State& state) {
  const auto X = noisy_subspaces();
  measure(state, kAllPairs,
          [&] { return neighbors_within<float>(X, X, 0.6, Metric::abs_dot, true); });
}
BENCHMARK(radius_10000x200)->Apply(on_1_and_2_threads);

void omp_10_atoms_10000x200(benchmark::State& state) {
  const auto X = noisy_subspaces();
  measure(state, 10 * kAllPairs, [&] { return omp_codes<float>(X, X); });
}
BENCHMARK(omp_10_atoms_10000x200)->Apply(on_1_and_2_threads);

/// Counts one pass over all pairs: the least that proves the codes optimal.
void elastic_net_10000x200(benchmark::State& state) {
  const auto X = noisy_subspaces();
  measure(state, kAllPairs, [&] { return elastic_net_codes<float>(X, X); });
}
BENCHMARK(elastic_net_10000x200)->Apply(on_1_and_2_threads);

void ridge_4000x200(benchmark::State& state) {
  const auto X = noisy_subspaces(4000);
  measure(state, 4e3 * 4e3 * kColumns, [&] { return ridge_codes<float>(X, 0.1); });
}
BENCHMARK(ridge_4000x200)->Apply(on_1_and_2_threads);

void affinity_top_10_of_4000x4000(benchmark::State& state) {
  const auto C = gaussian<float>(4000, 4000);
  measure(state, 0, [&] { return symmetrize<float>(keep_largest<float>(C, 10)); });
}
BENCHMARK(affinity_top_10_of_4000x4000)->Apply(on_1_and_2_threads);

void spectral_10_of_10000(benchmark::State& state) {
  const auto X = noisy_subspaces();
  const auto W = symmetrize<float>(omp_codes<float>(X, X, {.n_nonzero = 15}));
  const Index products = spectral_embedding<float>(W, 10).convergence.iterations;
  const double each = 2.0 * 16 * Rows<float>(W).sparse().nonZeros();
  measure(state, products * each, [&] { return spectral_embedding<float>(W, 10); });
}
BENCHMARK(spectral_10_of_10000)->Apply(on_1_and_2_threads);

}  // namespace
}  // namespace fastsc::bench
