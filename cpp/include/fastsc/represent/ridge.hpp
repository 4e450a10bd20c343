#pragma once

#include <fastsc/core/rows.hpp>

namespace fastsc {

/// The dense n x n minimiser of |X - C X|^2 + lam |C|^2, with diag(C) = 0 if `zero_diagonal`.
template <class T>
Matrix<T> ridge_codes(const Rows<T>& X, double lam, bool zero_diagonal = true);

}  // namespace fastsc
