#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <fastsc/linalg/block_eigensolver.hpp>
#include <fastsc/linalg/products.hpp>

namespace fastsc {
namespace {

constexpr Index kTileRows = 512;
constexpr Index kPartialSums = 16;
// A filter may raise the top of the spectrum this far over its damped part. More would drown the
// block's weaker directions in rounding.
constexpr double kMaxGrowth = 3e4;
// The residual must be this small beside the gap below the wanted eigenvalues: their ratio bounds
// the angle to the true eigenvectors.
constexpr double kMaxAngle = 0.02;

template <class T>
constexpr double kLeastResidual = std::is_same_v<T, float> ? 2e-6 : 1e-7;

/// The Gram matrix of [X Y]. In double, because residuals are read off it by subtraction.
template <class T>
Matrix<double> joint_gram(const Matrix<T>& X, const Matrix<T>& Y) {
  const Index width = 2 * X.cols();
  const Index share = round_up(ceil_div(X.rows(), kPartialSums), kTileRows);
  std::vector<Matrix<double>> sums(ceil_div(X.rows(), share), Matrix<double>::Zero(width, width));
  for_each_tile(X.rows(), share, [&](Tile tile) {
    Matrix<double> both;
    for (Index first = tile.begin; first < tile.end; first += kTileRows) {
      const Index rows = std::min(kTileRows, tile.end - first);
      both.resize(rows, width);
      both << X.middleRows(first, rows).template cast<double>(),
          Y.middleRows(first, rows).template cast<double>();
      sums[tile.index] += column_gram<double>(both);
    }
  });
  for (std::size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
  return sums[0];
}

struct RitzPairs {
  Vector<double> values;
  Vector<double> residuals;
  Matrix<double> rotation;  // From the block to the Ritz vectors.
};

template <class T>
RitzPairs rayleigh_ritz(const Matrix<T>& X, const Matrix<T>& AX) {
  const Index b = X.cols();
  const Matrix<double> G = joint_gram(X, AX);
  const Vector<double> scale = G.diagonal().head(b).cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
  Matrix<double> overlap = scale.asDiagonal() * G.topLeftCorner(b, b) * scale.asDiagonal();
  overlap.diagonal().array() += 1e-15 * static_cast<double>(b);  // In case columns have merged.
  const Matrix<double> whiten = inverse_cholesky<double>(overlap) * scale.asDiagonal();
  auto [values, vectors] = symmetric_eigen<double>(
      multiply<double>(multiply<double>(whiten, G.topRightCorner(b, b)), whiten, Transpose::right));
  Matrix<double> rotation = multiply<double>(whiten, vectors, Transpose::left);
  // |A v - value v|^2 = |A v|^2 - value^2
  const Vector<double> image_norms =
      multiply<double>(G.bottomRightCorner(b, b), rotation).cwiseProduct(rotation).colwise().sum();
  Vector<double> residuals = (image_norms - values.cwiseAbs2()).cwiseAbs().cwiseSqrt();
  return {std::move(values), std::move(residuals), std::move(rotation)};
}

/// The interval of unwanted eigenvalues, on which a Chebyshev polynomial stays within 1.
struct Damped {
  double low;
  double high;

  [[nodiscard]] double centre() const { return (high + low) / 2; }
  [[nodiscard]] double half_width() const { return (high - low) / 2; }
  /// The degree at which the polynomial reaches `growth` at `value`, above the interval.
  [[nodiscard]] double degree_for(double growth, double value) const {
    return std::acosh(growth) / std::acosh((value - centre()) / half_width());
  }
};

/// X = T_degree(A) X, with `spare` as room for the recurrence.
template <class T>
void filter(const SymmetricOperator<T>& A, const Damped& damped, Index degree, Matrix<T>& X,
            Matrix<T>& spare) {
  for (Index step = 0; step < degree; ++step) {
    const double alpha = (step == 0 ? 1 : 2) / damped.half_width();
    A.apply(X, static_cast<T>(alpha), static_cast<T>(-alpha * damped.centre()), step == 0 ? 0 : -1,
            spare);
    X.swap(spare);
  }
}

template <class T>
TopEigenpairs<T> solve_densely(const SymmetricOperator<T>& A, Index count) {
  const Index n = A.size();
  const Matrix<T> identity = Matrix<T>::Identity(n, round_up(n, A.kBlockMultiple));
  Matrix<T> entries = identity;
  A.apply(identity, 1, 0, 0, entries);
  const auto [values, vectors] = symmetric_eigen<T>(entries.leftCols(n));
  return {{values.head(count), vectors.leftCols(count)}, {}};
}

template <class T>
Matrix<T> random_block(Index rows, Index cols, std::uint64_t seed) {
  Matrix<T> X(rows, cols);
  for_each_tile(rows, tile_size_for(cols), [&](Tile tile) {
    Random random(seed, tile.index);
    for (Index p = tile.begin * cols; p < tile.end * cols; ++p)
      X.data()[p] = static_cast<T>(random.uniform() - 0.5);
  });
  return X;
}

}  // namespace

template <class T>
TopEigenpairs<T> top_eigenpairs(const SymmetricOperator<T>& A, Index count, const Matrix<T>& start,
                                const EigenOptions& options) {
  const Index n = A.size();
  require(count >= 1 && count <= n,
          "the number of eigenvectors must be from 1 to the matrix's size");
  require(start.cols() == 0 || (start.rows() == n && start.cols() <= count),
          "the starting vectors do not fit the matrix");
  // Spare columns widen the gap that sets the rate of convergence.
  const Index width = round_up(count + std::max<Index>(4, count / 5), A.kBlockMultiple);
  if (n <= 4 * width) return solve_densely(A, count);

  Matrix<T> X = random_block<T>(n, width, options.seed);
  if (start.cols() > 0) X.leftCols(start.cols()) = start;
  Matrix<T> spare = Matrix<T>::Zero(n, width);
  Convergence convergence;
  Damped damped{-1, 0.2};
  double degree = damped.degree_for(kMaxGrowth, 1);
  while (true) {
    filter(A, damped, static_cast<Index>(degree), X, spare);
    A.apply(X, 1, 0, 0, spare);
    const RitzPairs ritz = rayleigh_ritz(X, spare);
    multiply_into<T>(X, ritz.rotation.template cast<T>(), spare);
    X.swap(spare);

    const double weakest = ritz.values[count - 1];
    const double gap = weakest - ritz.values[width - 1];
    const double target = std::max(kLeastResidual<T>, std::min(options.tol, kMaxAngle * gap));
    convergence.iterations += static_cast<Index>(degree) + 1;
    convergence.residual = ritz.residuals.head(count).maxCoeff();
    convergence.converged = convergence.residual <= target;
    if (convergence.converged || convergence.iterations >= options.max_iter) {
      return {{ritz.values.head(count).template cast<T>(), X.leftCols(count)}, convergence};
    }

    // Where one repeated eigenvalue fills the rest of the block, the interval must stop below it.
    damped.high = std::min(weakest, 1.0) - std::max(gap, convergence.residual / 4);
    const double unexplained =
        A.squared_norm() * (1 + 1e-5) - ritz.values.cwiseMax(0).squaredNorm();
    damped.low = std::min(-std::sqrt(std::clamp(unexplained, 0.0, 1.0)), damped.high - 1e-2);
    degree =
        std::min({damped.degree_for(2 * convergence.residual / target, std::min(weakest, 1.0)) + 1,
                  damped.degree_for(kMaxGrowth, 1), 2 * degree + 8,
                  static_cast<double>(options.max_iter - convergence.iterations)});
    degree = std::max(degree, 1.0);
  }
}

template TopEigenpairs<float> top_eigenpairs(const SymmetricOperator<float>&, Index,
                                             const Matrix<float>&, const EigenOptions&);
template TopEigenpairs<double> top_eigenpairs(const SymmetricOperator<double>&, Index,
                                              const Matrix<double>&, const EigenOptions&);

}  // namespace fastsc
