#pragma once

#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

namespace fastsc::simd {

/// Some rows of a dense matrix: row p starts at `values + ids[p] * stride`.
template <class T>
struct PickedRows {
  const T* values;
  Index stride;
  Index cols;
  const int* ids;
  Index count;
};

template <Isa, class T>
struct VectorKernels {
  static void dot(const PickedRows<T>& rows, const T* vector, T* out);
  static void squared_distance(const PickedRows<T>& rows, const T* vector, T* out);
  static void l1_distance(const PickedRows<T>& rows, const T* vector, T* out);
  /// vector += sum of weights[p] * row p
  static void add_to(const PickedRows<T>& rows, const T* weights, T* vector);
};

}  // namespace fastsc::simd
