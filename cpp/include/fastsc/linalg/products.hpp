#pragma once

#include <cstdint>
#include <fastsc/core/rows.hpp>

namespace fastsc {

/// Which factor of a product is transposed.
enum class Transpose : std::uint8_t { none, left, right, both };

/// C = alpha op(A) op(B) + beta C, threaded over tiles that depend only on the shapes.
/// Inside a `parallel_for` task it runs on that task's thread.
template <class T>
void multiply_into(const ConstRef<T>& A, const ConstRef<T>& B, Ref<T> C,
                   Transpose transpose = Transpose::none, T alpha = 1, T beta = 0);

/// op(A) op(B)
template <class T>
Matrix<T> multiply(const ConstRef<T>& A, const ConstRef<T>& B,
                   Transpose transpose = Transpose::none);

/// X B, for dense or sparse X.
template <class T>
Matrix<T> multiply_rows(const Rows<T>& X, const ConstRef<T>& B);

/// X X', exactly symmetric.
template <class T>
Matrix<T> row_gram(const Rows<T>& X);

/// X' X, exactly symmetric.
template <class T>
Matrix<T> column_gram(const Rows<T>& X);

/// A copy of A', made in tiles that stay in cache.
template <class T>
Matrix<T> transposed(const ConstRef<T>& A);

/// A view of a dense block as rows.
template <class T>
Rows<T> rows_of(const ConstRef<T>& X) {
  return {X.data(), X.rows(), X.cols(), X.outerStride()};
}

}  // namespace fastsc
