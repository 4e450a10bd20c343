#pragma once

#include <fastsc/core/types.hpp>
#include <span>
#include <variant>

namespace fastsc {

/// A result that is dense or sparse as its input was.
template <class T>
using DenseOrSparse = std::variant<Matrix<T>, SparseMatrix<T>>;

/// A view of dense or CSR rows, so that an algorithm is written once for both. It owns nothing:
/// the matrix must outlive it. `Rows(X)` deduces the scalar.
template <class T>
class Rows {
 public:
  using DenseMap = Eigen::Map<const Matrix<T>, 0, Eigen::OuterStride<>>;
  using SparseMap = Eigen::Map<const SparseMatrix<T>>;

  Rows() = default;
  /// Dense rows that start `stride` values apart.
  Rows(const T* values, Index rows, Index cols, Index stride)
      : rows_(rows), cols_(cols), stride_(stride), values_(values) {}
  /// CSR arrays, with each row's columns ascending.
  Rows(const T* values, const int* columns, const int* offsets, Index rows, Index cols)
      : rows_(rows), cols_(cols), values_(values), columns_(columns), offsets_(offsets) {}
  // NOLINTBEGIN(google-explicit-constructor): a matrix is its rows.
  Rows(const Matrix<T>& X) : Rows(X.data(), X.rows(), X.cols(), X.cols()) {}
  Rows(const SparseMatrix<T>& X)
      : Rows(X.valuePtr(), X.innerIndexPtr(), X.outerIndexPtr(), X.rows(), X.cols()) {
    require(X.isCompressed(), "a sparse matrix must be compressed: call makeCompressed()");
  }
  Rows(const DenseOrSparse<T>& X) : Rows(std::visit([](const auto& M) { return Rows(M); }, X)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] bool is_sparse() const { return offsets_ != nullptr; }
  /// Stored values in an average row, at least 1: the cost of touching a row.
  [[nodiscard]] Index row_cost() const {
    return std::max<Index>(1, is_sparse() ? offsets_[rows_] / std::max<Index>(1, rows_) : cols_);
  }

  /// Only one of these two is valid, as `is_sparse()` tells.
  [[nodiscard]] DenseMap dense() const {
    return {values_, rows_, cols_, Eigen::OuterStride<>(stride_)};
  }
  [[nodiscard]] SparseMap sparse() const {
    return {rows_, cols_, offsets_[rows_], offsets_, columns_, values_};
  }

  /// The stored values of row `i`.
  [[nodiscard]] std::span<const T> values(Index i) const {
    if (is_sparse()) return {values_ + offsets_[i], values_ + offsets_[i + 1]};
    return {values_ + i * stride_, static_cast<std::size_t>(cols_)};
  }
  /// Calls `visit(column, value)` for the non-zero entries of row `i`, by ascending column.
  template <class Visit>
  void for_each_nonzero(Index i, const Visit& visit) const {
    const std::span<const T> stored = values(i);
    const int* columns = is_sparse() ? columns_ + offsets_[i] : nullptr;
    for (Index p = 0; p < std::ssize(stored); ++p) {
      if (stored[p] != 0) visit(columns != nullptr ? columns[p] : static_cast<int>(p), stored[p]);
    }
  }

  [[nodiscard]] T squared_norm(Index i) const;
  /// Writes row `i` as `cols()` dense values.
  void copy_row(Index i, T* out) const;
  /// Row `i` as dense values: in place if it is stored so, else written to `scratch`.
  const T* dense_row(Index i, Vector<T>& scratch) const {
    if (!is_sparse()) return values(i).data();
    scratch.resize(cols_);
    copy_row(i, scratch.data());
    return scratch.data();
  }
  /// out[p] = row ids[p] . vector
  void dot(std::span<const int> ids, const T* vector, T* out) const;
  /// vector += sum of weights[p] * row ids[p]
  void add_to(std::span<const int> ids, const T* weights, T* vector) const;
  /// out[p] = |row ids[p] - vector|^2. Dense rows subtract first, so nothing cancels.
  void squared_distance(std::span<const int> ids, const T* vector, T* out) const;

 private:
  Index rows_ = 0;
  Index cols_ = 0;
  Index stride_ = 0;
  const T* values_ = nullptr;
  const int* columns_ = nullptr;
  const int* offsets_ = nullptr;
};

}  // namespace fastsc
