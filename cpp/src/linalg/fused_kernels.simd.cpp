#include "linalg/fused_kernels.hpp"

#include "simd/vec.hpp"

namespace fastsc::simd {
namespace {

// Rows of A that stay in cache between the two products of `gram_times`.
constexpr Index kSlabRows = 24;
// Registers for sums, which leaves room for the operands among sixteen.
constexpr int kSums = 12;

/// out[r] += sum over k of a[r * row_step + k * inner_step] B[k], for `kRows` rows r.
template <int kRows, class T>
void add_rows(const T* a, Index row_step, Index inner_step, Index inner, const T* B, T* out) {
  constexpr int kWide = kPanel / kLanes<T>;
  Vec<T> sums[kRows * kWide];
#pragma GCC unroll 16
  for (int s = 0; s < kRows * kWide; ++s) sums[s] = load(out + s * kLanes<T>);
  for (Index k = 0; k < inner; ++k, a += inner_step, B += kPanel) {
#pragma GCC unroll 16
    for (int s = 0; s < kRows * kWide; ++s)
      sums[s] += a[s / kWide * row_step] * load(B + s % kWide * kLanes<T>);
  }
#pragma GCC unroll 16
  for (int s = 0; s < kRows * kWide; ++s) store(out + s * kLanes<T>, sums[s]);
}

template <class T>
void add_product(const T* a, Index rows, Index row_step, Index inner, Index inner_step, const T* B,
                 T* out) {
  constexpr int kRows = kSums * kLanes<T> / kPanel;
  Index r = 0;
  for (; r + kRows <= rows; r += kRows)
    add_rows<kRows>(a + r * row_step, row_step, inner_step, inner, B, out + r * kPanel);
  for (; r < rows; ++r)
    add_rows<1>(a + r * row_step, row_step, inner_step, inner, B, out + r * kPanel);
}

}  // namespace

template <Isa isa, class T>
void FusedKernels<isa, T>::gram_times(const StridedRows<const T>& A, const T* B, T* out) {
  for (Index first = 0; first < A.rows; first += kSlabRows) {
    const Index rows = A.rows - first < kSlabRows ? A.rows - first : kSlabRows;
    const T* slab = A.values + first * A.stride;
    alignas(64) T image[kSlabRows * kPanel] = {};
    add_product(slab, rows, A.stride, A.cols, 1, B, image);
    add_product(slab, A.cols, 1, rows, A.stride, image, out);
  }
}

template <Isa isa, class T>
void FusedKernels<isa, T>::update_and_multiply(const StridedRows<T>& A, Index begin, Index end,
                                               const T* v, const T* w, const T* u, T* y) {
  for (Index i = begin; i < end; i += 2) {
    T* top = A.values + i * A.stride;
    T* bottom = top + A.stride;
    const T v0 = v[i], v1 = v[i + 1], w0 = w[i], w1 = w[i + 1], u0 = u[i], u1 = u[i + 1];
    Vec<T> sum0 = {};
    Vec<T> sum1 = {};
    for (Index j = i + 2; j < A.cols; j += kLanes<T>) {
      const Vec<T> vj = load(v + j), wj = load(w + j), uj = load(u + j);
      const Vec<T> a = load(top + j) - v0 * wj - w0 * vj;
      const Vec<T> b = load(bottom + j) - v1 * wj - w1 * vj;
      store(top + j, a);
      store(bottom + j, b);
      store(y + j, load(y + j) + u0 * a + u1 * b);
      sum0 += a * uj;
      sum1 += b * uj;
    }
    top[i] -= 2 * v0 * w0;
    top[i + 1] -= v0 * w1 + w0 * v1;
    bottom[i + 1] -= 2 * v1 * w1;
    y[i] += sum_lanes<T>(sum0) + top[i] * u0 + top[i + 1] * u1;
    y[i + 1] += sum_lanes<T>(sum1) + top[i + 1] * u0 + bottom[i + 1] * u1;
  }
}

template struct FusedKernels<kIsa, float>;
template struct FusedKernels<kIsa, double>;

}  // namespace fastsc::simd
