#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <fastsc/linalg/block_eigensolver.hpp>
#include <fastsc/linalg/products.hpp>
#include <utility>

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

/// The sum of `term(first, rows)` over tiles of `count` rows, whatever the number of threads.
template <class Term>
Matrix<double> sum_over_rows(Index count, const Matrix<double>& zero, const Term& term) {
  const Index share = round_up(ceil_div(count, kPartialSums), kTileRows);
  std::vector<Matrix<double>> sums(ceil_div(count, share), zero);
  for_each_tile(count, share, [&](Tile tile) {
    for (Index first = tile.begin; first < tile.end; first += kTileRows)
      sums[tile.index] += term(first, std::min(kTileRows, tile.end - first));
  });
  for (std::size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
  return sums[0];
}

struct RitzValues {
  Vector<double> values;
  Vector<double> residuals;
};

/// Turns the columns of X into the Ritz vectors of their span.
template <class T>
RitzValues rayleigh_ritz(Matrix<T>& X, const Matrix<T>& AX) {
  const Index b = X.cols();
  // X' [X AX], in double because a filtered block is far from orthogonal.
  const Matrix<double> G =
      sum_over_rows(X.rows(), Matrix<double>::Zero(b, 2 * b), [&](Index first, Index rows) {
        Matrix<double> both(rows, 2 * b);
        both << X.middleRows(first, rows).template cast<double>(),
            AX.middleRows(first, rows).template cast<double>();
        return multiply<double>(both.leftCols(b), both, Transpose::left);
      });
  const Vector<double> scale = G.diagonal().cwiseMax(1e-300).cwiseSqrt().cwiseInverse();
  Matrix<double> overlap = scale.asDiagonal() * G.leftCols(b) * scale.asDiagonal();
  overlap.diagonal().array() += 1e-15 * static_cast<double>(b);  // In case columns have merged.
  const Matrix<double> whiten = inverse_cholesky<double>(overlap) * scale.asDiagonal();
  const Eigenpairs<double> pairs = symmetric_eigen<double>(
      multiply<double>(multiply<double>(whiten, G.rightCols(b)), whiten, Transpose::right));

  const Matrix<T> rotation = multiply<double>(whiten, pairs.vectors, Transpose::left).cast<T>();
  const Vector<T> values = pairs.values.cast<T>();
  const Matrix<double> squared_residuals =
      sum_over_rows(X.rows(), Matrix<double>::Zero(1, b), [&](Index first, Index rows) {
        auto vectors = X.middleRows(first, rows);
        vectors = multiply<T>(vectors, rotation);
        const Matrix<T> images = multiply<T>(AX.middleRows(first, rows), rotation);
        Matrix<T> squares = Matrix<T>::Zero(1, b);
        for (Index i = 0; i < rows; ++i)
          squares += (images.row(i) - vectors.row(i).cwiseProduct(values.transpose())).cwiseAbs2();
        return Matrix<double>(squares.template cast<double>());
      });
  return {pairs.values, squared_residuals.transpose().cwiseSqrt()};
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
  Convergence convergence{.residual = 1};
  Damped damped{-1, 0.2};
  double degree = damped.degree_for(kMaxGrowth, 1);
  while (true) {
    filter(A, damped, static_cast<Index>(degree), X, spare);
    A.apply(X, 1, 0, 0, spare);
    const RitzValues ritz = rayleigh_ritz(X, spare);

    const double weakest = ritz.values[count - 1];
    const double gap = weakest - ritz.values[width - 1];
    const double target = std::max(kLeastResidual<T>, std::min(options.tol, kMaxAngle * gap));
    convergence.iterations += static_cast<Index>(degree) + 1;
    const double before =
        std::exchange(convergence.residual, ritz.residuals.head(count).maxCoeff());
    // Rounding in a long row's sum can hold the residual above the usual floor.
    const bool stalled = convergence.residual > before &&
                         convergence.residual <= std::min(options.tol, 10 * kLeastResidual<T>);
    convergence.converged = convergence.residual <= target || stalled;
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
