#include <fastsc/core/parallel.hpp>
#include <fastsc/graph/affinity.hpp>

#include "core/sparse_builder.hpp"

namespace fastsc {
namespace {

template <class T>
using Entries = std::vector<std::pair<T, int>>;

constexpr auto larger = [](const auto& a, const auto& b) {
  return std::abs(a.first) > std::abs(b.first) ||
         (std::abs(a.first) == std::abs(b.first) && a.second < b.second);
};

/// A magnitude that at least `count` of the values reach: the least of that many blocks' maxima.
template <class T>
T sure_level(const Eigen::Map<const Vector<T>>& values, Index count) {
  const Index block = values.size() / count;
  if (block < 8) return 0;
  T level = std::numeric_limits<T>::infinity();
  for (Index b = 0; b < count; ++b)
    level = std::min(level, values.segment(b * block, block).cwiseAbs().maxCoeff());
  return level;
}

/// Leaves the row's `count` largest entries in `entries`, in no order.
template <class T>
void select_largest(const Rows<T>& C, Index i, Index count, T level, Entries<T>& entries) {
  const auto cut_back = [&] {
    std::nth_element(entries.begin(), entries.begin() + count - 1, entries.end(), larger);
    entries.resize(count);
    level = std::abs(entries.back().first);
  };
  entries.clear();
  C.for_each_nonzero(i, [&](int column, T value) {
    if (std::abs(value) < level) [[likely]]
      return;
    entries.emplace_back(value, column);
    if (std::ssize(entries) >= 4 * count) cut_back();
  });
  if (std::ssize(entries) > count) cut_back();
}

}  // namespace

template <class T>
SparseMatrix<T> keep_largest(const Rows<T>& C, Index count, double mass) {
  require(count >= 1, "at least one entry a row must be kept");
  require(mass > 0 && mass <= 1, "the share to keep must be above 0 and at most 1");
  count = std::min(count, std::max<Index>(1, C.cols()));
  return build_sparse<T>(
      C.rows(), C.cols(), tile_size_for(C.row_cost()), [&](Tile tile, SparseRowWriter<T>& out) {
        Entries<T> entries;
        for (Index i = tile.begin; i < tile.end; ++i) {
          const Eigen::Map<const Vector<T>> values(C.values(i).data(), std::ssize(C.values(i)));
          const double total = values.template lpNorm<1>();
          require(std::isfinite(total), "the codes hold NaN or infinity");
          select_largest(C, i, count, sure_level(values, count), entries);
          if (mass < 1) std::ranges::sort(entries, larger);
          double held = 0;
          for (const auto& [value, column] : entries) {
            out.add(column, value);
            held += std::abs(value);
            if (mass < 1 && held >= mass * total) break;
          }
          out.end_row();
        }
      });
}

template <class T>
DenseOrSparse<T> symmetrize(const Rows<T>& C) {
  require(C.rows() == C.cols(), "only a square matrix can be made symmetric");
  if (C.is_sparse()) {
    const SparseMatrix<T> transposed = C.sparse().transpose();
    return SparseMatrix<T>(C.sparse().cwiseAbs() + transposed.cwiseAbs());
  }
  constexpr Index kSide = 32;
  const Index n = C.rows();
  Matrix<T> W(n, n);
  for_each_tile(n, kSide, [&](Tile tile) {
    for (Index col = 0; col < n; col += kSide) {
      const Index width = std::min(kSide, n - col);
      W.block(tile.begin, col, tile.size(), width) =
          C.dense().block(tile.begin, col, tile.size(), width).cwiseAbs() +
          C.dense().block(col, tile.begin, width, tile.size()).cwiseAbs().transpose();
    }
  });
  return W;
}

template SparseMatrix<float> keep_largest(const Rows<float>&, Index, double);
template SparseMatrix<double> keep_largest(const Rows<double>&, Index, double);
template DenseOrSparse<float> symmetrize(const Rows<float>&);
template DenseOrSparse<double> symmetrize(const Rows<double>&);

}  // namespace fastsc
