#include <fastsc/linalg/products.hpp>
#include <fastsc/linalg/svd.hpp>
#include <fastsc/optimize/admm.hpp>
#include <fastsc/optimize/row_codes.hpp>

#include "check.hpp"

namespace fastsc::test {
namespace {

using M = Matrix<double>;

double gap(const M& A, const M& B) { return (A - B).cwiseAbs().maxCoeff(); }

/// A 300 x 200 matrix with the given singular values, between two fixed reflections.
M with_values(const Vector<double>& values) {
  M A = M::Zero(300, 200);
  A.diagonal() = values;
  const M left = gaussian<double>(300, 1, 1).normalized();
  const M right = gaussian<double>(1, 200, 2).normalized();
  A -= 2 * multiply<double>(left, multiply<double>(left, A, Transpose::left));
  return A - 2 * multiply<double>(multiply<double>(A, right, Transpose::right), right);
}

Vector<double> falling_values() { return Vector<double>::LinSpaced(200, 1, 200).cwiseInverse(); }

/// The lasso's optimality conditions, for the weight `gamma` on the squared error.
void check_lasso(const M& X, const M& C, double gamma) {
  const M pull = gamma * multiply<double>(M(X - multiply<double>(C, X)), X, Transpose::right);
  for (Index i = 0; i < C.rows(); ++i) {
    CHECK(C(i, i) == 0);
    for (Index j = 0; j < C.cols(); ++j) {
      CHECK(i == j || std::abs(pull(i, j)) <= 1 + 1e-4);
      CHECK(C(i, j) == 0 || std::abs(pull(i, j) - std::copysign(1, C(i, j))) <= 1e-4);
    }
  }
}

TEST(dense_sparse_and_operator_input_give_the_known_values) {
  const M A = with_values(falling_values());
  const SparseMatrix<double> stored = A.sparseView();
  const LinearMap<double> map{
      300, 200, [&](const ConstRef<double>& B) { return multiply<double>(A, B); },
      [&](const ConstRef<double>& B) { return multiply<double>(A, B, Transpose::left); }};
  const SvdOptions tight{.tol = 1e-8};
  const Svd<double> cold = truncated_svd(map, {.count = 6}, tight);
  for (const Svd<double>& svd : {cold, truncated_svd(Rows(A), {.count = 6}, tight),
                                 truncated_svd(Rows(stored), {.count = 6}, tight)}) {
    CHECK(gap(svd.values, falling_values().head(6)) < 1e-10);
    CHECK(gap(multiply<double>(A, svd.Vt, Transpose::right), svd.U * svd.values.asDiagonal()) <
          1e-7);
  }
  const Svd<double> warm = truncated_svd(map, {.count = 6}, tight, &cold);
  CHECK(warm.convergence.iterations < cold.convergence.iterations);
  CHECK_THROWS(std::invalid_argument, truncated_svd(Rows(A), {.count = 0}));
}

TEST(thresholding_finds_low_and_high_ranks) {
  const M A = with_values(falling_values());
  for (const double tau : {2.0, 0.3, 0.0061}) {
    const Svd<double> shrunk = svt(Rows(A), tau);
    CHECK(shrunk.values.size() == (falling_values().array() > tau).count());
    CHECK(gap(shrunk.dense(), with_values((falling_values().array() - tau).max(0))) < 1e-6);
  }
}

TEST(proximal_operators_have_their_closed_forms) {
  const M V{{3, -4}, {0.3, 0.4}};
  CHECK(gap(prox<double>({}, V), M{{2, -3}, {0, 0}}) < 1e-12);
  CHECK(gap(prox<double>({.lift = Lift::rows}, V), M{{2.4, -3.2}, {0, 0}}) < 1e-12);
  CHECK(gap(prox<double>({.lift = Lift::simplex}, V), M{{1, 0}, {0.45, 0.55}}) < 1e-12);
  CHECK(gap(prox<double>({.shrinker = {Shape::ridge}, .zero_diagonal = true}, V),
            M{{0, -2}, {0.15, 0}}) < 1e-12);
}

TEST(admm_and_the_local_coder_solve_the_lasso) {
  const M X = gaussian<double>(20, 6, 3).rowwise().normalized();
  const Svd<double> space = row_space(X);
  Admm<double> admm(
      {.basis = space.U, .values = space.values, .samples = space.U * space.values.asDiagonal()},
      {{.penalty = {.zero_diagonal = true}}}, {.loss_weight = 20, .tol = 1e-8});
  CHECK(admm.solve(100000).converged);
  check_lasso(X, admm.copy(0).value, 20);
  const SparseMatrix<double> others = M(M::Ones(20, 20) - M::Identity(20, 20)).sparseView();
  check_lasso(X, local_lp_codes<double>(X, others, 20, 1, 1), 20);
}

TEST(low_rank_codes_in_the_row_space_have_their_closed_form) {
  const Svd<double> space = row_space(gaussian<double>(30, 5, 4));
  Admm<double> admm({.values = space.values, .samples = space.U * space.values.asDiagonal()},
                    {{.penalty = {.lift = Lift::singular_values}}},
                    {.loss_weight = 0.04, .tol = 1e-8});
  CHECK(admm.solve(100000).converged);
  const Vector<double> kept = (1 - 1 / (0.04 * space.values.array().square())).max(0);
  CHECK(gap(admm.copy(0).value, space.U * kept.asDiagonal()) < 1e-6);
}

}  // namespace
}  // namespace fastsc::test
