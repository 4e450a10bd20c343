#pragma once

#include <benchmark/benchmark.h>

#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <fastsc/core/types.hpp>

namespace fastsc::bench {

template <class T>
Matrix<T> gaussian(Index rows, Index cols, std::uint64_t seed = 0) {
  Random random(seed);
  return Matrix<T>::NullaryExpr(rows, cols, [&] { return static_cast<T>(random.normal()); });
}

/// Runs a benchmark on 1 and on 2 threads: `BENCHMARK(name)->Apply(on_1_and_2_threads)`.
inline void on_1_and_2_threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("threads")->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMillisecond);
}

/// Times `call()` on the benchmark's threads. `operations` counts a multiply-add as two.
template <class Call>
void measure(benchmark::State& state, double operations, const Call& call) {
  const ExecutionScope scope(static_cast<int>(state.range(0)));
  for ([[maybe_unused]] auto iteration : state) benchmark::DoNotOptimize(call());
  if (operations > 0) {
    state.counters["op/s"] = {operations, benchmark::Counter::kIsIterationInvariantRate};
  }
}

}  // namespace fastsc::bench
