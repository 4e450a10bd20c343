#pragma once

#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>
#include <fastsc/optimize/shrinker.hpp>

namespace fastsc::simd {

/// Sums of squares over one ADMM update of a copy J of C, with multiplier Y.
struct Squares {
  double gap = 0;         ///< C - J
  double change = 0;      ///< J - the J before
  double copy = 0;        ///< J
  double multiplier = 0;  ///< Y / mu
};

template <Isa, class T>
struct RowKernels {
  /// v[j] = prox(v[j], t weights[j]) for a closed form. Null weights are 1.
  static void shrink(Shape shape, T p, T t, const T* weights, Index count, T* v);
  /// out = keep * out + a x + b y. With keep = 0, `out` is not read.
  static void combine(T keep, T a, const T* x, T b, const T* y, Index count, T* out);
  /// out = relaxation c + (1 - relaxation) copy + multiplier / mu
  static void prox_input(const T* c, const T* copy, const T* multiplier, T mu, T relaxation,
                         Index count, T* out);
  /// Adds the sum of weights / (poles + r)^2 to `sum`, and of weights / (poles + r)^3 to `slope`.
  static void secular_sums(const T* poles, const T* weights, T r, Index count, T& sum, T& slope);
  /// copy = next and multiplier = mu (input - next).
  static void commit(const T* c, const T* input, const T* next, T mu, Index count, T* copy,
                     T* multiplier, Squares& sums);
};

}  // namespace fastsc::simd
