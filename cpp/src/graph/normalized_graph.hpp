#pragma once

#include <fastsc/core/rows.hpp>
#include <fastsc/linalg/block_eigensolver.hpp>
#include <vector>

namespace fastsc {

/// D^-1/2 W D^-1/2 on some whole components of W, renumbered in the order of `nodes`.
template <class S>
class NormalizedGraph : public SymmetricOperator<S> {
 public:
  template <class T>
  NormalizedGraph(const Rows<T>& W, const Vector<double>& degrees, const std::vector<int>& nodes);

  [[nodiscard]] Index size() const override { return Rows<S>(matrix_).rows(); }
  void apply(const Matrix<S>& X, S alpha, S beta, S gamma, Matrix<S>& Y) const override;
  [[nodiscard]] double squared_norm() const override { return squared_norm_; }

 private:
  DenseOrSparse<S> matrix_;
  double squared_norm_ = 0;
};

}  // namespace fastsc
