#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/decompositions.hpp>
#include <fastsc/linalg/products.hpp>
#include <fastsc/represent/ridge.hpp>

namespace fastsc {
namespace {

// The Gram matrix's condition number, times the precision, beyond which floats give way to doubles.
constexpr double kFloatErrorLimit = 1e-2;

/// H = X (X'X + lam I)^-1 X' = I - lam (XX' + lam I)^-1, through the smaller Gram matrix.
template <class T>
Matrix<T> hat_matrix(const Rows<T>& X, double lam) {
  const bool tall = X.cols() < X.rows();
  Matrix<T> G = tall ? column_gram(X) : row_gram(X);
  if constexpr (std::is_same_v<T, float>) {
    if (G.trace() * std::numeric_limits<T>::epsilon() > kFloatErrorLimit * lam) {
      const auto wide =
          X.is_sparse()
              ? DenseOrSparse<double>(SparseMatrix<double>(X.sparse().template cast<double>()))
              : DenseOrSparse<double>(Matrix<double>(X.dense().template cast<double>()));
      return hat_matrix<double>(wide, lam).template cast<float>();
    }
  }
  G.diagonal().array() += static_cast<T>(lam);
  const Matrix<T> root = inverse_cholesky<T>(G);
  if (tall) return row_gram<T>(multiply_rows<T>(X, Matrix<T>(root.transpose())));
  G = column_gram<T>(root);
  G *= static_cast<T>(-lam);
  G.diagonal().array() += 1;
  return G;
}

}  // namespace

template <class T>
Matrix<T> ridge_codes(const Rows<T>& X, double lam, bool zero_diagonal) {
  require(lam > 0 && std::isfinite(lam), "lam must be positive and finite");
  Matrix<T> C = hat_matrix(X, lam);
  if (!zero_diagonal) return C;
  // Leaving a row out of its own regression divides its weights by 1 - H_ii.
  for_each_tile(C.rows(), tile_size_for(C.cols()), [&](Tile tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      C.row(i) /= std::max(1 - C(i, i), std::numeric_limits<T>::epsilon());
      C(i, i) = 0;
    }
  });
  return C;
}

template Matrix<float> ridge_codes(const Rows<float>&, double, bool);
template Matrix<double> ridge_codes(const Rows<double>&, double, bool);

}  // namespace fastsc
