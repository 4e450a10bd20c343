#pragma once

#include <fastsc/linalg/svd.hpp>

namespace fastsc {

/// A dense eigenproblem of order m in float, in the multiply-adds that a product does meanwhile.
/// Small ones are far from that speed, hence the second term.
constexpr double dense_eigen_cost(double m) { return m * m * (4 * m + 3500); }

/// A positive semi-definite matrix G, such as A'A.
template <class T>
struct GramOperator {
  Index size;
  double cost;                                         ///< Multiply-adds for one vector.
  std::function<Matrix<T>(const ConstRef<T>&)> times;  ///< B -> G B
};

template <class T>
struct RitzPairs {
  Vector<double> values = {};  ///< Falling.
  Matrix<T> vectors = {};      ///< In rows.
  Convergence convergence = {};
  bool over_budget = false;  ///< The search was given up, and the rest is empty.
};

/// The eigenpairs of G whose square roots are `wanted`, by thick-restart block Lanczos from the
/// rows of `start` and some random ones. It gives up once it is set to need over `budget`
/// multiply-adds.
template <class T>
RitzPairs<T> block_lanczos(const GramOperator<T>& G, Triplets wanted, const SvdOptions& options,
                           const Matrix<T>& start, double budget);

/// Makes the rows of `block` orthonormal, and orthogonal to the orthonormal rows of `basis`. Rows
/// that add no direction are replaced by random ones.
template <class T>
void orthonormalize_rows(Matrix<T>& block, const ConstRef<T>& basis, std::uint64_t seed);

}  // namespace fastsc
