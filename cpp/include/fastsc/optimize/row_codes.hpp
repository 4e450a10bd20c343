#pragma once

#include <fastsc/core/rows.hpp>

namespace fastsc {

/// Codes on a few given atoms: row i may use the rows where `candidates` stores an entry.
/// Minimises sum |c|^p + gamma |x - c X|^2 / 2 by `rounds` exact lassos, the first unweighted and
/// each later one weighted by p (|c| + 0.001)^(p - 1).
template <class T>
SparseMatrix<T> local_lp_codes(const Rows<T>& X, const Rows<T>& candidates, double gamma, double p,
                               Index rounds);

/// Lowers |x - c X|^2 + lam nnz(c) from the sparse codes `start`, by `steps` proximal gradient
/// steps of size `rate` within their supports.
template <class T>
SparseMatrix<T> hard_threshold_codes(const Rows<T>& X, const Rows<T>& start, double lam,
                                     double rate, Index steps);

struct TraceLassoCodes {
  Matrix<double> coefficients;
  Convergence convergence;  ///< Of the worst row.
};

/// For each row, argmin |x - c X|^2 / 2 + lam |diag(c) X|_* on the other rows, by reweighted least
/// squares. A row ends once a step lowers its objective by less than the share `tol`.
TraceLassoCodes trace_lasso_codes(const ConstRef<double>& X, double lam, double tol,
                                  Index max_iter);

}  // namespace fastsc
