#pragma once

#include <fastsc/core/types.hpp>

namespace fastsc {

/// A = Q tridiagonal Q', by Householder reflections. Unlike LAPACK's, both the reduction and the
/// way back use the core's threads, and give the same bits on any number of them.
template <class T>
class Tridiagonal {
 public:
  /// Reads the upper triangle of `scale` times A.
  Tridiagonal(const ConstRef<T>& A, T scale);

  /// Replaces each row z by Q z.
  void back_transform(Ref<T> rows) const;

  Vector<T> diagonal;
  Vector<T> beside;  ///< The last entry is unused.

 private:
  Matrix<T> reflectors_;  // Reflection k is I - tau_k u u', with u in row k past the diagonal.
  Vector<T> tau_;
};

}  // namespace fastsc
