#include "linalg/eigen_fallback.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>

namespace fastsc::eigen_fallback {

Eigenpairs<double> symmetric_eigen(const Matrix<double>& A) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(A);
  return {solver.eigenvalues().reverse(), solver.eigenvectors().rowwise().reverse()};
}

std::optional<Matrix<double>> inverse_cholesky(const Matrix<double>& A) {
  const Eigen::LLT<Eigen::MatrixXd> cholesky(A);
  if (cholesky.info() != Eigen::Success) return std::nullopt;
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(A.rows(), A.rows());
  cholesky.matrixL().solveInPlace(inverse);
  return inverse;
}

}  // namespace fastsc::eigen_fallback
