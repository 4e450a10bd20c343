#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/decompositions.hpp>
#include <fastsc/linalg/products.hpp>
#include <fastsc/optimize/row_codes.hpp>

namespace fastsc {
namespace {

// The nuclear norm is smoothed by adding this to the squared singular values, less at each step.
constexpr double kFirstSmoothing = 1e-2;
constexpr double kSmoothingDecay = 0.1;
constexpr double kLeastSmoothing = 1e-12;

/// argmin |x - c X|^2 + sum c^2 / freedom, through a system of the order of X's columns.
Vector<double> weighted_ridge(const ConstRef<double>& X, Index i, const Vector<double>& freedom) {
  const Matrix<double> scaled = freedom.cwiseSqrt().asDiagonal() * X;
  Matrix<double> system = column_gram(Rows(scaled));
  system.diagonal().array() += 1;
  const Matrix<double> root = inverse_cholesky<double>(system);
  const Vector<double> half = root.lazyProduct(X.row(i).transpose());
  const Vector<double> residual = root.transpose().lazyProduct(half);
  return freedom.cwiseProduct(X.lazyProduct(residual));
}

Convergence code_row(const ConstRef<double>& X, Index i, double lam, double tol, Index max_iter,
                     Vector<double>& c) {
  Vector<double> freedom = Vector<double>::Constant(X.rows(), 1 / lam);
  double smoothing = kFirstSmoothing;
  double previous = 0;
  for (Index iteration = 1;; ++iteration) {
    checkpoint();
    freedom[i] = 0;
    c = weighted_ridge(X, i, freedom);
    const Matrix<double> weighted = c.asDiagonal() * X;
    const auto [values, vectors] = symmetric_eigen<double>(column_gram(Rows(weighted)));
    const Vector<double> squares = values.cwiseMax(0);
    const double objective =
        (X.row(i) - weighted.colwise().sum()).squaredNorm() / 2 + lam * squares.cwiseSqrt().sum();
    const double gain = std::abs(previous - objective) / std::max(objective, 1e-300);
    const bool converged = gain <= tol && smoothing <= std::max(tol * tol, kLeastSmoothing);
    if (converged || iteration >= max_iter) return {iteration, gain, converged};
    const Vector<double> inverse_root = (squares.array() + smoothing).rsqrt();
    freedom = (lam * multiply<double>(X, vectors).cwiseAbs2().lazyProduct(inverse_root))
                  .cwiseMax(kLeastSmoothing)
                  .cwiseInverse();
    smoothing = std::max(smoothing * kSmoothingDecay, kLeastSmoothing);
    previous = objective;
  }
}

}  // namespace

TraceLassoCodes trace_lasso_codes(const ConstRef<double>& X, double lam, double tol,
                                  Index max_iter) {
  require(lam > 0 && X.size() > 0, "the trace lasso needs samples and a positive weight");
  TraceLassoCodes codes{Matrix<double>(X.rows(), X.rows()), {0, 0, true}};
  std::vector<Convergence> endings(X.rows());
  Stage stage("Trace lasso", X.rows());
  parallel_for(X.rows(), [&](Index i, int) {
    Vector<double> c;
    endings[i] = code_row(X, i, lam, tol, max_iter, c);
    codes.coefficients.row(i) = c.transpose();
    stage.advance();
  });
  for (const Convergence& ending : endings) {
    Convergence& worst = codes.convergence;
    worst = {std::max(worst.iterations, ending.iterations),
             std::max(worst.residual, ending.residual), worst.converged && ending.converged};
  }
  return codes;
}

}  // namespace fastsc
