#pragma once

#include <fastsc/core/types.hpp>
#include <functional>

namespace fastsc {

template <class T>
struct Eigenpairs {
  Vector<T> values;   ///< Falling.
  Matrix<T> vectors;  ///< Column j belongs to values[j].
};

/// All eigenpairs of a symmetric matrix.
template <class T>
Eigenpairs<T> symmetric_eigen(const ConstRef<T>& A);

/// The leading eigenpairs: as many as `count` returns, given all the values.
template <class T>
Eigenpairs<T> leading_eigen(const ConstRef<T>& A,
                            const std::function<Index(const Vector<T>&)>& count);

/// L^-1 for A = L L', so that A^-1 = L^-T L^-1. Throws if A is not positive definite.
template <class T>
Matrix<T> inverse_cholesky(const ConstRef<T>& A);

}  // namespace fastsc
