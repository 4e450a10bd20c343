#pragma once

// Eigen's decompositions, for builds without LAPACK. They are slow to compile, so they are
// instantiated in one file, and in double only.

#include <fastsc/linalg/decompositions.hpp>
#include <optional>

namespace fastsc::eigen_fallback {

Eigenpairs<double> symmetric_eigen(const Matrix<double>& A);
std::optional<Matrix<double>> inverse_cholesky(const Matrix<double>& A);

}  // namespace fastsc::eigen_fallback
