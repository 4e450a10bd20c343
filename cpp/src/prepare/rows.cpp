#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <fastsc/prepare/rows.hpp>
#include <numeric>

#include "core/length.hpp"

namespace fastsc {
namespace {

// Rows a distance t apart differ by t N(0, 1) on a Gaussian direction: this many t covers that.
constexpr double kDeviations = 7;
constexpr Index kDirections = 4;

template <class T>
Matrix<double> random_projections(const Rows<T>& X) {
  Random random(0);
  const Matrix<double> directions =
      Matrix<double>::NullaryExpr(X.cols(), kDirections, [&] { return random.normal(); });
  Matrix<double> projections(X.rows(), kDirections);
  for_each_tile(X.rows(), tile_size_for(X.row_cost()), [&](Tile tile) {
    using Projection = Eigen::Matrix<double, 1, kDirections>;
    for (Index i = tile.begin; i < tile.end; ++i) {
      Projection sum = Projection::Zero();
      X.for_each_nonzero(
          i, [&](int j, double value) { sum += value * directions.row(j).head<kDirections>(); });
      projections.row(i) = sum;
    }
  });
  require(projections.allFinite(), "the rows hold NaN, infinity or numbers too large to add");
  return projections;
}

template <class T>
bool within(const Rows<T>& X, Index a, Index b, T sign, double tolerance) {
  if (X.cols() == 0) return true;
  if (X.is_sparse())
    return (X.sparse().row(a) - sign * X.sparse().row(b)).squaredNorm() <= tolerance * tolerance;
  return (X.dense().row(a) - sign * X.dense().row(b)).squaredNorm() <= tolerance * tolerance;
}

}  // namespace

template <class T>
DenseOrSparse<T> normalize_rows(const Rows<T>& X, Norm norm) {
  DenseOrSparse<T> result = X.is_sparse() ? DenseOrSparse<T>(SparseMatrix<T>(X.sparse()))
                                          : DenseOrSparse<T>(Matrix<T>(X.rows(), X.cols()));
  const Rows<T> destination(result);
  for_each_tile(X.rows(), tile_size_for(X.row_cost()), [&](Tile tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      const std::span<const T> values = X.values(i);
      if (values.empty()) continue;
      const Eigen::Map<const Vector<T>> row(values.data(), std::ssize(values));
      const double size = norm == Norm::l2 ? length_of(values) : row.cwiseAbs().maxCoeff();
      Eigen::Map<Vector<T>>(const_cast<T*>(destination.values(i).data()), row.size()) =
          (row.template cast<double>() / (size > 0 ? size : 1)).template cast<T>();
    }
  });
  return result;
}

template <class T>
Copies find_copies(const Rows<T>& X, double tolerance, bool up_to_sign) {
  require(tolerance >= 0, "the tolerance must not be negative");
  const Index n = X.rows();
  const Matrix<double> projections = random_projections(X);
  const double window = kDeviations * tolerance;
  std::vector<std::pair<double, int>> order(n);
  for (int i = 0; i < n; ++i) order[i] = {std::abs(projections(i, 0)), i};
  std::ranges::sort(order);

  // Along the first projection, compare each row with the leaders that are still in the window.
  Copies copies{Labels(n), Labels::Ones(n)};
  std::vector<std::pair<double, int>> leaders;
  const auto repeats = [&](int i, int leader, int sign) {
    return (projections.row(i) - sign * projections.row(leader)).cwiseAbs().maxCoeff() <= window &&
           within<T>(X, i, leader, sign, tolerance);
  };
  for (const auto& [key, i] : order) {
    int& original = copies.original[i] = i;
    for (auto leader = leaders.rbegin();
         original == i && leader != leaders.rend() && key - leader->first <= window; ++leader) {
      if (repeats(i, leader->second, 1)) {
        original = leader->second;
      } else if (up_to_sign && repeats(i, leader->second, -1)) {
        original = leader->second;
        copies.sign[i] = -1;
      }
    }
    if (original == i) leaders.emplace_back(key, i);
    if (i % 4096 == 0) checkpoint();
  }

  // Hand each group from its leader to its first row.
  std::vector<std::pair<int, int>> first(n, {-1, 1});
  for (int i = 0; i < n; ++i) {
    auto& [row, sign] = first[copies.original[i]];
    if (row < 0) std::tie(row, sign) = std::pair(i, copies.sign[i]);
    copies.original[i] = row;
    copies.sign[i] *= sign;
  }
  return copies;
}

template DenseOrSparse<float> normalize_rows(const Rows<float>&, Norm);
template DenseOrSparse<double> normalize_rows(const Rows<double>&, Norm);
template Copies find_copies(const Rows<float>&, double, bool);
template Copies find_copies(const Rows<double>&, double, bool);

}  // namespace fastsc
