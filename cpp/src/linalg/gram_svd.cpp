#include <fastsc/linalg/decompositions.hpp>
#include <fastsc/linalg/products.hpp>
#include <fastsc/linalg/svd.hpp>

namespace fastsc {
namespace {

constexpr double kRankCutoff = 1e-6;

template <class T>
Svd<T> from_gram(const Rows<T>& A, Triplets wanted, double relative_threshold) {
  const bool tall = A.rows() >= A.cols();
  double threshold = wanted.threshold;
  const auto candidates = [&](const Vector<T>& squares) {
    if (relative_threshold > 0) threshold = relative_threshold * std::sqrt(std::abs(squares[0]));
    if (threshold < 0) return std::min(wanted.count, squares.size());
    // Eigenvalues within round-off of the threshold cannot decide: the norms below do.
    const double floor =
        threshold * threshold - 16 * std::numeric_limits<T>::epsilon() * squares[0];
    return std::min(wanted.count, (squares.template cast<double>().array() > floor).count());
  };
  Matrix<T> near = leading_eigen<T>(tall ? column_gram(A) : row_gram(A), candidates).vectors;
  const Index count = near.cols();

  Matrix<T> far;
  if (tall) {
    far = multiply_rows<T>(A, near);
  } else if (A.is_sparse()) {
    far = multiply_rows<T>(SparseMatrix<T>(A.sparse().transpose()), near);
  } else {
    far = multiply<T>(A.dense(), near, Transpose::left);
  }
  Vector<T> norms = Vector<T>::Zero(count);
  for (Index i = 0; i < far.rows(); ++i) norms += far.row(i).cwiseAbs2().transpose();
  norms = norms.cwiseSqrt();
  std::vector<int> order;
  for (int j = 0; j < count; ++j) {
    if (norms[j] > threshold) order.push_back(j);
  }
  std::ranges::stable_sort(order, [&](int a, int b) { return norms[a] > norms[b]; });
  Vector<T> values = norms(order);
  if (std::ssize(order) < count || !std::ranges::is_sorted(order)) {
    far = far(Eigen::placeholders::all, order).eval();
    near = near(Eigen::placeholders::all, order).eval();
  }
  const Vector<T> inverse = values.cwiseMax(std::numeric_limits<T>::min()).cwiseInverse();
  far.array().rowwise() *= inverse.transpose().array();
  if (tall) return {std::move(far), std::move(values), transposed<T>(near), {}};
  return {std::move(near), std::move(values), transposed<T>(far), {}};
}

}  // namespace

template <class T>
Matrix<T> Svd<T>::dense() const {
  if (values.size() == 0) return Matrix<T>::Zero(U.rows(), Vt.cols());
  return multiply<T>(U, Matrix<T>(values.asDiagonal() * Vt));
}

template <class T>
Svd<T> gram_svd(const Rows<T>& A, Triplets wanted) {
  return from_gram(A, wanted, 0);
}

Svd<double> row_space(const Rows<double>& X) { return from_gram(X, {}, kRankCutoff); }

template struct Svd<float>;
template struct Svd<double>;
template Svd<float> gram_svd(const Rows<float>&, Triplets);
template Svd<double> gram_svd(const Rows<double>&, Triplets);

}  // namespace fastsc
