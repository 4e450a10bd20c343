#pragma once

#include <fastsc/core/rows.hpp>
#include <numeric>
#include <vector>

namespace fastsc {

/// The atoms that one code uses, and a square root M of the inverse of their Hessian:
/// (Gram + ridge I)^-1 = M'M. With M in place of a Cholesky factor, adding or dropping an atom
/// takes only matrix-vector products, which vectorise; triangular solves do not.
class Support {
 public:
  using View = Eigen::VectorBlock<Vector<double>>;

  void clear() { ids_.clear(); }
  [[nodiscard]] Index size() const { return std::ssize(ids_); }
  [[nodiscard]] std::span<const int> ids() const { return ids_; }

  /// Adds an atom, given its products with the present ones and its own diagonal entry. Returns
  /// the pivot: the part of `diagonal` that the others do not explain, raised to `least_pivot`.
  /// `direction()` then raises the new coefficient by 1 and keeps the others optimal.
  double add(int id, const Vector<double>& products, double diagonal, double least_pivot);
  /// Removes the atom at `position`, whose place the last one takes. Before that, moves `optimum`
  /// to the optimum at which this atom's coefficient is zero.
  void drop(Index position, Vector<double>& optimum);
  /// Sets `direction()` to the inverse Hessian times `gradient`.
  void solve(const Vector<double>& gradient);
  View direction() { return direction_.head(size()); }

 private:
  /// M, with its rows zero-padded to whole vector registers.
  [[nodiscard]] Rows<double> root() const;
  [[nodiscard]] std::span<const int> all_rows() const { return {counting_.data(), ids_.size()}; }
  void combine_rows();

  std::vector<int> ids_;
  std::vector<int> counting_;
  Matrix<double> root_;
  Vector<double> row_weights_;
  Vector<double> direction_;
};

}  // namespace fastsc
