#include <fastsc/linalg/products.hpp>

#include "workloads.hpp"

namespace fastsc::bench {
namespace {

void product_2000_cubed(benchmark::State& state) {
  const auto A = gaussian<float>(2000, 2000);
  measure(state, 2 * 2e3 * 2e3 * 2e3, [&] { return multiply<float>(A, A); });
}
BENCHMARK(product_2000_cubed)->Apply(on_1_and_2_threads);

void gram_3000x1000(benchmark::State& state) {
  const auto X = gaussian<float>(3000, 1000);
  measure(state, 3e3 * 3e3 * 1e3, [&] { return row_gram(Rows(X)); });
}
BENCHMARK(gram_3000x1000)->Apply(on_1_and_2_threads);

}  // namespace
}  // namespace fastsc::bench
