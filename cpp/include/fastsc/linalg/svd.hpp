#pragma once

#include <cstdint>
#include <fastsc/core/rows.hpp>
#include <functional>
#include <limits>

namespace fastsc {

/// A ~ U diag(values) Vt.
template <class T>
struct Svd {
  Matrix<T> U;
  Vector<T> values;  ///< Falling.
  Matrix<T> Vt;
  Convergence convergence;

  /// The product of the three factors.
  [[nodiscard]] Matrix<T> dense() const;
};

/// A matrix A known by its products with blocks of column vectors.
template <class T>
struct LinearMap {
  Index rows = 0;
  Index cols = 0;
  std::function<Matrix<T>(const ConstRef<T>&)> times;             ///< B -> A B
  std::function<Matrix<T>(const ConstRef<T>&)> transposed_times;  ///< B -> A' B
};

/// The leading triplets to find: at most `count`, and only those with values over `threshold`.
struct Triplets {
  Index count = std::numeric_limits<Index>::max();
  double threshold = -1;
};

struct SvdOptions {
  /// Each triplet meets |A'u - s v| <= tol s, or its mirror image. A value's relative error is at
  /// most tol, and usually near its square.
  double tol = 1e-3;
  Index max_iter = 1000;  ///< Products of A'A with a block.
  std::uint64_t seed = 0;
  /// Skips the work that only makes the vectors of small values orthogonal and those values exact.
  bool product_only = false;
};

/// The leading singular triplets, by block Lanczos, or through the Gram matrix where that is
/// cheaper. Values under 1e-7 of the largest are not resolved. `start` is the result for a nearby
/// matrix, or null.
template <class T>
Svd<T> truncated_svd(const Rows<T>& A, Triplets wanted, const SvdOptions& options = {},
                     const Svd<T>* start = nullptr);
template <class T>
Svd<T> truncated_svd(const LinearMap<T>& A, Triplets wanted, const SvdOptions& options = {},
                     const Svd<T>* start = nullptr);

/// Singular value thresholding: argmin tau |X|_* + |X - A|^2 / 2, in factors.
template <class T, template <class> class Input>
Svd<T> svt(const Input<T>& A, double tau,
           const SvdOptions& options = {.tol = 1e-6, .product_only = true},
           const Svd<T>* start = nullptr) {
  Svd<T> result = truncated_svd(A, {.threshold = tau}, options, start);
  result.values = (result.values.array() - static_cast<T>(tau)).max(0);
  return result;
}

/// Triplets from all eigenpairs of the smaller Gram matrix. The product of the factors is accurate,
/// but vectors of the longer side are orthogonal only to epsilon (largest value / own value)^2.
template <class T>
Svd<T> gram_svd(const Rows<T>& A, Triplets wanted = {});

/// The thin SVD without the values under 1e-6 of the largest: coordinates for the span of the rows.
Svd<double> row_space(const Rows<double>& X);

}  // namespace fastsc
