#include "graph/sparse_product.hpp"

#include "simd/vec.hpp"

namespace fastsc::simd {
namespace {

template <int kColumns, class T>
void run_columns(const SparseProduct<T> job, Index first_row, Index end_row, Index column) {
  constexpr int kRegisters = kColumns / kLanes<T>;
  const T* X = job.X + column;
  for (Index i = first_row; i < end_row; ++i) {
    Vec<T> sums[kRegisters] = {};
    for (Index p = job.offsets[i]; p < job.offsets[i + 1]; ++p) {
      const T* row = X + job.columns[p] * job.width;
      for (int r = 0; r < kRegisters; ++r) sums[r] += job.values[p] * load(row + r * kLanes<T>);
    }
    const T* x = X + i * job.width;
    T* y = job.Y + i * job.width + column;
    for (int r = 0; r < kRegisters; ++r, x += kLanes<T>, y += kLanes<T>) {
      store(y, job.alpha * sums[r] + (job.beta * load(x) + job.gamma * load(y)));
    }
  }
}

}  // namespace

template <Isa isa, class T>
void SparseProductKernel<isa, T>::run(const SparseProduct<T>& product, Index first_row,
                                      Index end_row) {
  Index column = 0;
  for (; column + 48 <= product.width; column += 48)
    run_columns<48>(product, first_row, end_row, column);
  if (product.width - column == 32) run_columns<32>(product, first_row, end_row, column);
  if (product.width - column == 16) run_columns<16>(product, first_row, end_row, column);
}

template struct SparseProductKernel<kIsa, float>;
template struct SparseProductKernel<kIsa, double>;

}  // namespace fastsc::simd
