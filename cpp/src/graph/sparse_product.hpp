#pragma once

#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

namespace fastsc::simd {

/// Y = alpha A X + beta X + gamma Y for a square CSR matrix A, and a width that 16 divides.
template <class T>
struct SparseProduct {
  const int* offsets;
  const int* columns;
  const T* values;
  const T* X;
  T* Y;
  Index width;
  T alpha;
  T beta;
  T gamma;
};

template <Isa, class T>
struct SparseProductKernel {
  static void run(const SparseProduct<T>& product, Index first_row, Index end_row);
};

}  // namespace fastsc::simd
