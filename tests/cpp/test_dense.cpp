#include <fastsc/linalg/blas.hpp>
#include <fastsc/linalg/decompositions.hpp>
#include <fastsc/linalg/products.hpp>

#include "check.hpp"

namespace fastsc::test {
namespace {

using M = Matrix<double>;

double gap(const M& A, const M& B) { return (A - B).cwiseAbs().maxCoeff(); }

void check_dense_algebra() {
  const M A = gaussian<double>(23, 41, 1);
  const M At = A.transpose();
  const M G = A.lazyProduct(At);
  CHECK(gap(multiply<double>(A, At), G) < 1e-12);
  CHECK(gap(multiply<double>(A, A, Transpose::right), G) < 1e-12);
  CHECK(gap(multiply<double>(At, At, Transpose::left), G) < 1e-12);
  CHECK(gap(multiply<double>(At, A, Transpose::both), G) < 1e-12);
  CHECK(gap(row_gram(Rows(A)), G) < 1e-12);
  CHECK(gap(column_gram(Rows(At)), G) < 1e-12);
  M sum = G;
  multiply_into<double>(A, At, sum, Transpose::none, 2, -1);
  CHECK(gap(sum, G) < 1e-12);

  const auto [values, V] = symmetric_eigen<double>(G);
  CHECK(values[0] > values[22]);
  CHECK(gap(multiply<double>(G, V), V * values.asDiagonal()) < 1e-10);

  const M W = inverse_cholesky<double>(G);
  CHECK(gap(multiply<double>(multiply<double>(W, G), W, Transpose::right), M::Identity(23, 23)) <
        1e-10);
  CHECK_THROWS(std::invalid_argument, inverse_cholesky<double>(M(-G)));
  CHECK_THROWS(std::invalid_argument, multiply<double>(A, A));
}

TEST(with_the_default_table) { check_dense_algebra(); }

TEST(with_eigen_alone) {
  load_blas([](const std::string&) { return nullptr; });
  check_dense_algebra();
}

}  // namespace
}  // namespace fastsc::test
