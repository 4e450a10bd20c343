#include "core/vector_kernels.hpp"

#include "simd/vec.hpp"

namespace fastsc::simd {
namespace {

// Rows go four at a time: that shares the loads of the vector and hides the latency of the sums.
constexpr int kGroup = 4;

/// True in the last `count` lanes. Columns left over after the whole registers are read as one more
/// register that overlaps those before; these are its new lanes.
template <class T>
auto last_lanes(Index count) {
  Vec<T> lanes;
  for (Index lane = 0; lane < kLanes<T>; ++lane) lanes[lane] = static_cast<T>(lane);
  return lanes >= static_cast<T>(kLanes<T> - count);
}

template <int kRows, class T, class Term>
void reduce_group(const PickedRows<T>& rows, Index first, const T* vector, T* out, Term term) {
  const T* row[kRows];
  Vec<T> sums[kRows] = {};
  for (int r = 0; r < kRows; ++r) row[r] = rows.values + rows.ids[first + r] * rows.stride;
  Index j = 0;
  for (; j + kLanes<T> <= rows.cols; j += kLanes<T>) {
    const Vec<T> v = load(vector + j);
    for (int r = 0; r < kRows; ++r) sums[r] += term(load(row[r] + j), v);
  }
  if (j > 0 && j < rows.cols) {
    const auto fresh = last_lanes<T>(rows.cols - j);
    const Index last = rows.cols - kLanes<T>;
    const Vec<T> v = load(vector + last);
    for (int r = 0; r < kRows; ++r) sums[r] += fresh ? term(load(row[r] + last), v) : Vec<T>{};
    j = rows.cols;
  }
  for (int r = 0; r < kRows; ++r) {
    T sum = sum_lanes<T>(sums[r]);
    for (Index tail = j; tail < rows.cols; ++tail) sum += term(row[r][tail], vector[tail]);
    out[first + r] = sum;
  }
}

template <class T, class Term>
void reduce_rows(const PickedRows<T>& rows, const T* vector, T* out, Term term) {
  Index p = 0;
  for (; p + kGroup <= rows.count; p += kGroup) reduce_group<kGroup>(rows, p, vector, out, term);
  for (; p < rows.count; ++p) reduce_group<1>(rows, p, vector, out, term);
}

template <int kRegisters, class T>
void add_columns(const PickedRows<T>& rows, Index first, const T* weights, T* vector) {
  Vec<T> sums[kRegisters];
  for (int r = 0; r < kRegisters; ++r) sums[r] = load(vector + first + r * kLanes<T>);
  for (Index p = 0; p < rows.count; ++p) {
    const T* row = rows.values + rows.ids[p] * rows.stride + first;
    for (int r = 0; r < kRegisters; ++r) sums[r] += weights[p] * load(row + r * kLanes<T>);
  }
  for (int r = 0; r < kRegisters; ++r) store(vector + first + r * kLanes<T>, sums[r]);
}

}  // namespace

template <Isa isa, class T>
void VectorKernels<isa, T>::dot(const PickedRows<T>& rows, const T* vector, T* out) {
  reduce_rows(rows, vector, out, [](auto a, auto b) { return a * b; });
}

template <Isa isa, class T>
void VectorKernels<isa, T>::squared_distance(const PickedRows<T>& rows, const T* vector, T* out) {
  reduce_rows(rows, vector, out, [](auto a, auto b) { return (a - b) * (a - b); });
}

template <Isa isa, class T>
void VectorKernels<isa, T>::l1_distance(const PickedRows<T>& rows, const T* vector, T* out) {
  reduce_rows(rows, vector, out, [](auto a, auto b) { return a - b > b - a ? a - b : b - a; });
}

template <Isa isa, class T>
void VectorKernels<isa, T>::add_to(const PickedRows<T>& rows, const T* weights, T* vector) {
  Index j = 0;
  for (; j + 8 * kLanes<T> <= rows.cols; j += 8 * kLanes<T>)
    add_columns<8>(rows, j, weights, vector);
  for (; j + 4 * kLanes<T> <= rows.cols; j += 4 * kLanes<T>)
    add_columns<4>(rows, j, weights, vector);
  for (; j + 2 * kLanes<T> <= rows.cols; j += 2 * kLanes<T>)
    add_columns<2>(rows, j, weights, vector);
  for (; j + kLanes<T> <= rows.cols; j += kLanes<T>) add_columns<1>(rows, j, weights, vector);
  if (j == rows.cols) return;
  if (j > 0) {
    const Index last = rows.cols - kLanes<T>;
    const Vec<T> before = load(vector + last);
    add_columns<1>(rows, last, weights, vector);
    return store(vector + last, last_lanes<T>(rows.cols - j) ? load(vector + last) : before);
  }
  for (Index p = 0; p < rows.count; ++p) {
    const T* row = rows.values + rows.ids[p] * rows.stride;
    for (Index tail = j; tail < rows.cols; ++tail) vector[tail] += weights[p] * row[tail];
  }
}

template struct VectorKernels<kIsa, float>;
template struct VectorKernels<kIsa, double>;

}  // namespace fastsc::simd
