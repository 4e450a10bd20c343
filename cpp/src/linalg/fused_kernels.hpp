#pragma once

// Products that BLAS would do in several passes over a matrix too large for the cache.

#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

namespace fastsc::simd {

/// The columns in a panel of `gram_times`, and the zeros that must follow each row and vector
/// given to `update_and_multiply`.
constexpr Index kPanel = 16;

template <class T>
struct StridedRows {
  T* values;
  Index stride;
  Index rows;
  Index cols;
};

template <Isa, class T>
struct FusedKernels {
  /// out += A' (A B), where B and out are contiguous and `kPanel` wide.
  static void gram_times(const StridedRows<const T>& A, const T* B, T* out);
  /// For rows [begin, end) of the upper triangle of a symmetric A, taken in pairs:
  /// A -= v w' + w v', then y += A u.
  static void update_and_multiply(const StridedRows<T>& A, Index begin, Index end, const T* v,
                                  const T* w, const T* u, T* y);
};

}  // namespace fastsc::simd
