#include <fastsc/core/parallel.hpp>
#include <fastsc/optimize/row_codes.hpp>

#include "core/sparse_builder.hpp"
#include "represent/support.hpp"

namespace fastsc {
namespace {

constexpr double kReweightingOffset = 1e-3;
constexpr double kViolation = 1e-7;
constexpr double kLeastPivot = 1e-10;
// The active-set method ends in theory. This many steps for each atom guard against round-off.
constexpr Index kStepsPerAtom = 10;
constexpr Index kStepsBetweenChecks = 256;

/// Has `solve(H, b, c)` move each row's stored entries c, given the Gram matrix H of their atoms
/// and the atoms' products b with the row.
template <class T, class Solve>
SparseMatrix<T> solve_locally(const Rows<T>& X, const Rows<T>& start, const Solve& solve) {
  require(start.is_sparse() && start.rows() == X.rows() && start.cols() == X.rows(),
          "local codes need a sparse matrix with a row and a column for each sample");
  const auto pattern = start.sparse();
  const Index cost = start.row_cost() * start.row_cost() * X.row_cost();
  return build_sparse<T>(
      X.rows(), X.rows(), tile_size_for(cost / 16), [&](Tile tile, SparseRowWriter<T>& out) {
        Vector<T> scratch;
        for (Index i = tile.begin; i < tile.end; ++i) {
          const Index m = std::ssize(start.values(i));
          const std::span<const int> ids(pattern.innerIndexPtr() + pattern.outerIndexPtr()[i], m);
          Matrix<T> H(m, m);
          for (Index p = 0; p < m; ++p)
            X.dot(ids.first(p + 1), X.dense_row(ids[p], scratch), &H(p, 0));
          for (Index p = 0; p < m; ++p) H.col(p).head(p) = H.row(p).head(p).transpose();
          Vector<T> b(m);
          X.dot(ids, X.dense_row(i, scratch), b.data());
          Vector<double> c =
              Eigen::Map<const Vector<T>>(start.values(i).data(), m).template cast<double>();
          if (m > 0) solve(H.template cast<double>(), b.template cast<double>(), c);
          for (Index p = 0; p < m; ++p) {
            if (c[p] != 0) out.add(ids[p], static_cast<T>(c[p]));
          }
          out.end_row();
        }
      });
}

/// argmin c'Hc / 2 - b'c + sum weights |c|, by an active set on which the signs are fixed.
Vector<double> weighted_lasso(const Matrix<double>& H, const Vector<double>& b,
                              const Vector<double>& weights, Support& support) {
  const Index m = b.size();
  Vector<double> c = Vector<double>::Zero(m);
  Vector<double> sign = c;
  Vector<double> optimum = c;  // In the support's order, like `products`.
  Vector<double> products = c;
  support.clear();
  for (Index step = 0; step < kStepsPerAtom * m; ++step) {
    const Vector<double> gradient = b - H.lazyProduct(c);
    Index worst = 0;
    const double excess =
        (sign.array() == 0).select(gradient.cwiseAbs() - weights, 0).maxCoeff(&worst);
    if (excess <= kViolation * weights[worst]) break;
    sign[worst] = std::copysign(1.0, gradient[worst]);
    for (Index p = 0; p < support.size(); ++p) products[p] = H(worst, support.ids()[p]);
    optimum[support.size()] = 0;
    const double pivot = support.add(static_cast<int>(worst), products, H(worst, worst),
                                     kLeastPivot * H(worst, worst));
    optimum.head(support.size()) += sign[worst] * excess / pivot * support.direction();

    while (true) {  // Walk to the optimum, dropping each atom whose sign would change.
      double reach = 1;
      Index blocking = -1;
      for (Index p = 0; p < support.size(); ++p) {
        const int id = support.ids()[p];
        if (sign[id] * optimum[p] >= 0 || c[id] / (c[id] - optimum[p]) >= reach) continue;
        reach = c[id] / (c[id] - optimum[p]);
        blocking = p;
      }
      for (Index p = 0; p < support.size(); ++p)
        c[support.ids()[p]] += reach * (optimum[p] - c[support.ids()[p]]);
      if (blocking < 0) break;
      c[support.ids()[blocking]] = sign[support.ids()[blocking]] = 0;
      support.drop(blocking, optimum);
      optimum[blocking] = optimum[support.size()];
    }
  }
  return c;
}

}  // namespace

template <class T>
SparseMatrix<T> local_lp_codes(const Rows<T>& X, const Rows<T>& candidates, double gamma, double p,
                               Index rounds) {
  require(gamma > 0 && p > 0 && p <= 1 && rounds > 0,
          "gamma and rounds must be positive, and p in (0, 1]");
  return solve_locally(X, candidates,
                       [&](const Matrix<double>& H, const Vector<double>& b, Vector<double>& c) {
                         Support support;
                         Vector<double> weights = Vector<double>::Constant(b.size(), 1 / gamma);
                         for (Index round = 0; round < rounds; ++round) {
                           if (round % kStepsBetweenChecks == 0) checkpoint();
                           c = weighted_lasso(H, b, weights, support);
                           weights = p / gamma * (c.array().abs() + kReweightingOffset).pow(p - 1);
                         }
                       });
}

template <class T>
SparseMatrix<T> hard_threshold_codes(const Rows<T>& X, const Rows<T>& start, double lam,
                                     double rate, Index steps) {
  require(lam >= 0 && rate > 0, "lam must not be negative, and the rate must be positive");
  return solve_locally(X, start,
                       [&](const Matrix<double>& H, const Vector<double>& b, Vector<double>& c) {
                         Vector<double> moved;
                         for (Index step = 0; step < steps; ++step) {
                           if (step % kStepsBetweenChecks == 0) checkpoint();
                           moved = c + 2 * rate * (b - H.lazyProduct(c));
                           c = (moved.array().square() > 2 * lam * rate).select(moved, 0);
                         }
                       });
}

#define FASTSC_INSTANTIATE(T)                                                                     \
  template SparseMatrix<T> local_lp_codes(const Rows<T>&, const Rows<T>&, double, double, Index); \
  template SparseMatrix<T> hard_threshold_codes(const Rows<T>&, const Rows<T>&, double, double,   \
                                                Index);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
