#pragma once

// Sparse codes C with targets ~ C * atoms, found row by row. For self-expression pass the same rows
// twice. Memory is linear in the number of rows.

#include <fastsc/core/rows.hpp>

namespace fastsc {

template <class T>
struct Codes {
  SparseMatrix<T> coefficients;
  Convergence convergence;  ///< Of the worst row.
};

struct ElasticNetOptions {
  double gamma = 50;
  double l1_ratio = 0.9;  ///< In (0, 1].
  /// If set, a row's weight is gamma * l1_ratio / (its largest |product| with an atom), that is,
  /// gamma times the weight at which its code stops being zero. Otherwise the weight is gamma.
  bool relative_gamma = true;
  bool skip_own = true;    ///< Target i may not use atom i.
  double tol = 1e-4;       ///< The violation of optimality allowed, relative to l1_ratio.
  Index max_iter = 10000;  ///< Solver steps for each row.
};

/// For each target x: min l1_ratio |c|_1 + (1 - l1_ratio) |c|^2 / 2 + weight |x - c atoms|^2 / 2.
template <class T>
Codes<T> elastic_net_codes(const Rows<T>& atoms, const Rows<T>& targets,
                           const ElasticNetOptions& options = {});

struct OmpOptions {
  Index n_nonzero = 10;
  double tol = 1e-6;  ///< A row stops once |residual| <= tol |x|.
  bool skip_own = true;
};

/// Orthogonal matching pursuit. Atoms should have unit length.
template <class T>
SparseMatrix<T> omp_codes(const Rows<T>& atoms, const Rows<T>& targets,
                          const OmpOptions& options = {});

}  // namespace fastsc
