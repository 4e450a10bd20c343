#pragma once

#include <cstdint>
#include <fastsc/linalg/decompositions.hpp>
#include <limits>

namespace fastsc {

/// A symmetric matrix with its eigenvalues in [-1, 1], known by its products.
template <class T>
class SymmetricOperator {
 public:
  /// The blocks that `apply` gets have a multiple of this many columns.
  static constexpr Index kBlockMultiple = 16;

  virtual ~SymmetricOperator() = default;
  [[nodiscard]] virtual Index size() const = 0;
  /// Y = alpha A X + beta X + gamma Y
  virtual void apply(const Matrix<T>& X, T alpha, T beta, T gamma, Matrix<T>& Y) const = 0;
  /// The sum of squared entries, if known. It bounds the lowest eigenvalue, which saves products.
  [[nodiscard]] virtual double squared_norm() const {
    return std::numeric_limits<double>::infinity();
  }
};

struct EigenOptions {
  /// The residual |A v - value v| to reach; less where eigenvalues crowd. The precision of `T`
  /// sets a floor: 2e-6 for float and 1e-7 for double.
  double tol = 1e-4;
  Index max_iter = 20000;  ///< Products with the block.
  std::uint64_t seed = 0;
};

template <class T>
struct TopEigenpairs : Eigenpairs<T> {
  Convergence convergence;
};

/// The `count` largest eigenvalues and their vectors, repeated ones included, by Chebyshev-filtered
/// subspace iteration. The columns of `start`, which may have none, are guesses at some vectors.
template <class T>
TopEigenpairs<T> top_eigenpairs(const SymmetricOperator<T>& A, Index count,
                                const Matrix<T>& start = {}, const EigenOptions& options = {});

}  // namespace fastsc
