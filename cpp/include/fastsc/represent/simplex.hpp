#pragma once

#include <fastsc/core/rows.hpp>

namespace fastsc {

struct SimplexOptions {
  /// Row i may not use unknown i.
  bool zero_diagonal = false;
  /// On the optimality conditions, relative to the largest entry of H or b.
  double tol = 1e-9;
  /// Changes of the support allowed for each row, per unknown.
  Index max_passes = 20;
};

struct SimplexSolution {
  Matrix<double> coefficients;
  Convergence convergence;  ///< Of the worst row.
};

/// For each row b of B, the c >= 0 with normal . c = 1 that minimises c H c' / 2 - b . c, found
/// exactly by an active set. A normal of ones makes that set the simplex.
///
/// H is positive semidefinite: m x m for all rows, or one such block for each row, stacked.
/// `start` is empty, or holds a feasible row to start from for each row of B.
SimplexSolution simplex_qp(const ConstRef<double>& H, const ConstRef<double>& B,
                           const Vector<double>& normal, const ConstRef<double>& start,
                           const SimplexOptions& options = {});

}  // namespace fastsc
