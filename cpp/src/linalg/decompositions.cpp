#include <fastsc/linalg/blas.hpp>
#include <fastsc/linalg/decompositions.hpp>
#include <limits>
#include <vector>

#include "linalg/blas_threads.hpp"
#include "linalg/eigen_fallback.hpp"

namespace fastsc {

template <class T>
Eigenpairs<T> symmetric_eigen(const ConstRef<T>& A) {
  require(A.rows() == A.cols() && A.rows() > 0, "an eigenproblem needs a square, non-empty matrix");
  require(A.allFinite(), "the matrix of an eigenproblem holds NaN or infinity");
  const auto syevd = blas<T>().syevd;
  if (syevd == nullptr) {
    const auto pairs = eigen_fallback::symmetric_eigen(A.template cast<double>());
    return {pairs.values.template cast<T>(), pairs.vectors.template cast<T>()};
  }
  // LAPACK's documented minimum, plus room for blocked reductions. Its own query rounds in float.
  const Index needed = 1 + 70 * A.rows() + 2 * A.size();
  require(needed <= std::numeric_limits<int>::max(), "the eigenproblem is too large for LAPACK");
  const int n = static_cast<int>(A.rows());
  const int work_size = static_cast<int>(needed);
  const int int_work_size = 3 + 5 * n;
  Vector<T> work(work_size);
  std::vector<int> int_work(int_work_size);
  Matrix<T> vectors = A;
  Vector<T> values(n);
  int info = 0;
  const SerialBlas serial_blas;
  syevd("V", "L", &n, vectors.data(), &n, values.data(), work.data(), &work_size, int_work.data(),
        &int_work_size, &info);
  if (info != 0) throw std::runtime_error("LAPACK's symmetric eigensolver did not converge");
  return {values.reverse(), vectors.colwise().reverse().transpose()};
}

template <class T>
Matrix<T> inverse_cholesky(const ConstRef<T>& A) {
  constexpr const char* kIndefinite = "the matrix is not positive definite at this precision";
  require(A.rows() == A.cols() && A.rows() > 0,
          "a Cholesky factor needs a square, non-empty matrix");
  const BlasTable<T>& table = blas<T>();
  if (table.potrf == nullptr || table.trtri == nullptr) {
    const auto inverse = eigen_fallback::inverse_cholesky(A.template cast<double>());
    if (!inverse) throw std::invalid_argument(kIndefinite);
    return inverse->template cast<T>();
  }
  const int n = static_cast<int>(A.rows());
  Matrix<T> factor = A.template triangularView<Eigen::Lower>();  // LAPACK's upper triangle.
  int info = 0;
  const SerialBlas serial_blas;
  table.potrf("U", &n, factor.data(), &n, &info);
  if (info == 0) table.trtri("U", "N", &n, factor.data(), &n, &info);
  require(info == 0, kIndefinite);
  return factor;
}

template Eigenpairs<float> symmetric_eigen(const ConstRef<float>&);
template Eigenpairs<double> symmetric_eigen(const ConstRef<double>&);
template Matrix<float> inverse_cholesky(const ConstRef<float>&);
template Matrix<double> inverse_cholesky(const ConstRef<double>&);

}  // namespace fastsc
