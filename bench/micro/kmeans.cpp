#include <fastsc/cluster/kmeans.hpp>

#include "workloads.hpp"

namespace fastsc::bench {
namespace {

/// What the spectral step hands over: k tight clusters in k columns.
void kmeans_embedding_3000x20(benchmark::State& state) {
  Matrix<float> X = 0.1F * gaussian<float>(3000, 20);
  for (Index i = 0; i < X.rows(); ++i) X(i, i % X.cols()) += 1;
  measure(state, 0, [&] { return kmeans<float>(X, X.cols()); });
}
BENCHMARK(kmeans_embedding_3000x20)->Apply(on_1_and_2_threads);

void kmeans_10_steps_100000x64_k100(benchmark::State& state) {
  const auto X = gaussian<float>(100'000, 64);
  const KMeansOptions options{.max_iter = 10, .tol = 0};
  measure(state, 11 * 2 * 100.0 * X.size(),
          [&] { return kmeans_from<float>(X, X.topRows(100), options); });
}
BENCHMARK(kmeans_10_steps_100000x64_k100)->Apply(on_1_and_2_threads);

}  // namespace
}  // namespace fastsc::bench
