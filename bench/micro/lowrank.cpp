#include <fastsc/linalg/products.hpp>
#include <fastsc/linalg/svd.hpp>
#include <fastsc/optimize/admm.hpp>

#include "workloads.hpp"

namespace fastsc::bench {
namespace {

/// Rank 50 over noise whose singular values stay under 100.
Matrix<float> signal_and_noise() {
  return multiply<float>(gaussian<float>(2000, 50, 1), gaussian<float>(50, 2000, 2)) / 5 +
         gaussian<float>(2000, 2000);
}

void truncated_svd_50_of_2000(benchmark::State& state) {
  const Matrix<float> A = signal_and_noise();
  measure(state, 0, [&] { return truncated_svd(Rows(A), {.count = 50}); });
}
BENCHMARK(truncated_svd_50_of_2000)->Apply(on_1_and_2_threads);

void svt_2000_to_rank_50(benchmark::State& state) {
  const Matrix<float> A = signal_and_noise();
  measure(state, 0, [&] { return svt(Rows(A), 100); });
}
BENCHMARK(svt_2000_to_rank_50)->Apply(on_1_and_2_threads);

void admm_lasso_step_2000x200(benchmark::State& state) {
  const Matrix<double> X = gaussian<double>(2000, 200).rowwise().normalized();
  const Svd<double> space = row_space(X);
  const Matrix<float> basis = space.U.cast<float>();
  const Vector<float> values = space.values.cast<float>();
  Admm<float> admm({.basis = basis, .values = values, .samples = basis * values.asDiagonal()},
                   {{.penalty = {.zero_diagonal = true}}}, {.loss_weight = 50});
  measure(state, 4 * 2e3 * 2e3 * 200, [&] { return admm.solve(1); });
}
BENCHMARK(admm_lasso_step_2000x200)->Apply(on_1_and_2_threads);

}  // namespace
}  // namespace fastsc::bench
