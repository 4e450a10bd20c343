#include "linalg/tridiagonal.hpp"

#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/products.hpp>
#include <utility>

#include "linalg/fused_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

// A sweep is shared out in pairs of tasks, one pair for this many rows.
constexpr Index kRowsPerTaskPair = 384;
constexpr Index kMaxTasks = 16;
// Reflections applied in one product, and vectors in one task.
constexpr Index kBlock = 48;
constexpr Index kVectorsPerTask = 256;

}  // namespace

// Each sweep applies one reflection and multiplies by the next, so the matrix is read once a
// column.
template <class T>
Tridiagonal<T>::Tridiagonal(const ConstRef<T>& A, T scale)
    : diagonal(A.rows()), beside(Vector<T>::Zero(A.rows())), tau_(beside) {
  const Index n = A.rows();
  const Index stride = round_up(n, simd::kPanel) + simd::kPanel;
  reflectors_.setZero(n + 1, stride);
  for (Index i = 0; i < n; ++i) reflectors_.row(i).segment(i, n - i) = scale * A.row(i).tail(n - i);
  Vector<T> v = Vector<T>::Zero(stride);
  Vector<T> w = v;
  Matrix<T> products(std::min(kMaxTasks, 2 * (n / kRowsPerTaskPair) + 1), stride);

  for (Index k = 0; k < n; ++k) {
    const Index rest = n - k - 1;
    diagonal[k] = std::exchange(reflectors_(k, k), 0) - 2 * v[k] * w[k];
    if (rest == 0) break;
    auto u = reflectors_.row(k).segment(k + 1, rest).transpose();
    u -= v[k] * w.segment(k + 1, rest) + w[k] * v.segment(k + 1, rest);
    beside[k] = u[0];
    // A tail this far below round-off is zero; reflecting it would underflow.
    constexpr T kNegligible = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
    if (const T tail = u.tail(rest - 1).squaredNorm(); tail > kNegligible) {
      beside[k] = -std::copysign(std::sqrt(u[0] * u[0] + tail), u[0]);
      tau_[k] = (beside[k] - u[0]) / beside[k];
      u *= 1 / (u[0] - beside[k]);
    } else {
      u.setZero();
    }
    u[0] = 1;

    const Index tasks = std::clamp<Index>(2 * (rest / kRowsPerTaskPair), 1, kMaxTasks);
    const auto cut = [&](Index task) {  // Equal areas of the triangle, at even offsets.
      const double share = 1 - std::sqrt(1 - static_cast<double>(task) / tasks);
      return std::min(n, k + 1 + round_up(static_cast<Index>(share * rest), 2));
    };
    const auto sweep = [&](Index task, int) {
      products.row(task).tail(stride - k).setZero();
      simd::dispatch([&](auto isa) {
        simd::FusedKernels<isa, T>::update_and_multiply(
            {reflectors_.data(), stride, n, n}, cut(task), cut(task + 1), v.data(), w.data(),
            &reflectors_(k, 0), &products(task, 0));
      });
    };
    tasks > 1 ? parallel_for(tasks, sweep) : sweep(0, 0);
    auto y = w.segment(k + 1, rest);
    y.setZero();
    for (Index task = 0; task < tasks; ++task)
      y += tau_[k] * products.row(task).segment(k + 1, rest).transpose();
    y -= (tau_[k] / 2 * y.dot(u)) * u;
    v.segment(k + 1, rest) = u;
  }
}

// A block of reflections, last first, takes z to z - (z U') W, where U holds their vectors and row
// j of W is tau_j u_j after the reflections before j.
template <class T>
void Tridiagonal<T>::back_transform(Ref<T> rows) const {
  const Index n = diagonal.size();
  const auto vectors = [&](Index block) {
    const Index first = block * kBlock;
    return reflectors_.block(first, first + 1, std::min(kBlock, n - 1 - first), n - 1 - first);
  };
  if (rows.rows() == 0) return;
  std::vector<Matrix<T>> weighted(ceil_div(n - 1, kBlock));
  parallel_for(std::ssize(weighted), [&](Index block, int) {
    const auto U = vectors(block);
    const Matrix<T> overlap = multiply<T>(U, U, Transpose::right);
    Matrix<T> mix = Matrix<T>::Identity(U.rows(), U.rows());
    for (Index j = 0; j < U.rows(); ++j) {
      for (Index i = 0; i < j; ++i) mix.row(j) -= overlap(j, i) * mix.row(i);
      mix.row(j) *= tau_[block * kBlock + j];
    }
    weighted[block] = multiply<T>(mix, U);
  });
  const Index tasks = n < 2 * kBlock ? 1 : round_up(ceil_div(rows.rows(), kVectorsPerTask), 2);
  for_each_tile(rows.rows(), ceil_div(rows.rows(), tasks), [&](Tile tile) {
    for (Index block = std::ssize(weighted) - 1; block >= 0; --block) {
      auto part = rows.middleRows(tile.begin, tile.size()).rightCols(weighted[block].cols());
      multiply_into<T>(multiply<T>(part, vectors(block), Transpose::right), weighted[block], part,
                       Transpose::none, -1, 1);
    }
  });
}

template class Tridiagonal<float>;
template class Tridiagonal<double>;

}  // namespace fastsc
