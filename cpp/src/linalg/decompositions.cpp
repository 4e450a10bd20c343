#include <fastsc/linalg/blas.hpp>
#include <fastsc/linalg/decompositions.hpp>
#include <fastsc/linalg/products.hpp>
#include <limits>
#include <vector>

#include "linalg/blas_threads.hpp"
#include "linalg/eigen_fallback.hpp"
#include "linalg/tridiagonal.hpp"

namespace fastsc {

template <class T>
Eigenpairs<T> leading_eigen(const ConstRef<T>& A,
                            const std::function<Index(const Vector<T>&)>& count) {
  require(A.rows() == A.cols() && A.rows() > 0, "an eigenproblem needs a square, non-empty matrix");
  require(A.allFinite(), "the matrix of an eigenproblem holds NaN or infinity");
  const auto stedc = blas<T>().stedc;
  if (stedc == nullptr) {
    const auto pairs = eigen_fallback::symmetric_eigen(A.template cast<double>());
    const Vector<T> values = pairs.values.template cast<T>();
    const Index kept = count(values);
    return {values.head(kept), pairs.vectors.leftCols(kept).template cast<T>()};
  }
  const Index needed = 1 + 4 * A.rows() + A.size();  // LAPACK's own query rounds in float.
  require(needed <= std::numeric_limits<int>::max(), "the eigenproblem is too large for LAPACK");
  const int n = static_cast<int>(A.rows());
  const int work_size = static_cast<int>(needed);
  const int int_work_size = 3 + 5 * n;
  const T largest = std::max(A.cwiseAbs().maxCoeff(), std::numeric_limits<T>::min());
  Tridiagonal<T> reduced(A, -1 / largest);  // Negated, since LAPACK's values rise.
  Matrix<T> vectors(n, n);
  int info = 0;
  {
    Vector<T> work(work_size);
    std::vector<int> int_work(int_work_size);
    const SerialBlas serial_blas;
    stedc("I", &n, reduced.diagonal.data(), reduced.beside.data(), vectors.data(), &n, work.data(),
          &work_size, int_work.data(), &int_work_size, &info);
  }
  if (info != 0) throw std::runtime_error("LAPACK's symmetric eigensolver did not converge");
  const Vector<T> values = -largest * reduced.diagonal;
  const Index kept = count(values);
  reduced.back_transform(vectors.topRows(kept));
  return {values.head(kept), transposed<T>(vectors.topRows(kept))};
}

template <class T>
Eigenpairs<T> symmetric_eigen(const ConstRef<T>& A) {
  return leading_eigen<T>(A, [](const Vector<T>& values) { return values.size(); });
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

template Eigenpairs<float> leading_eigen(const ConstRef<float>&,
                                         const std::function<Index(const Vector<float>&)>&);
template Eigenpairs<double> leading_eigen(const ConstRef<double>&,
                                          const std::function<Index(const Vector<double>&)>&);
template Eigenpairs<float> symmetric_eigen(const ConstRef<float>&);
template Eigenpairs<double> symmetric_eigen(const ConstRef<double>&);
template Matrix<float> inverse_cholesky(const ConstRef<float>&);
template Matrix<double> inverse_cholesky(const ConstRef<double>&);

}  // namespace fastsc
