#pragma once

#include <algorithm>
#include <fastsc/core/parallel.hpp>
#include <fastsc/core/types.hpp>
#include <limits>
#include <vector>

namespace fastsc {

/// Consecutive rows of a sparse matrix, as one task of `build_sparse` writes them.
template <class T>
struct SparseRowWriter {
  std::vector<std::pair<int, T>> entries;
  std::vector<Index> row_ends;

  /// In any order of columns, each at most once a row.
  void add(int column, T value) { entries.emplace_back(column, value); }
  void end_row() {
    const auto first = entries.begin() + (row_ends.empty() ? 0 : row_ends.back());
    const auto by_column = [](const auto& a, const auto& b) { return a.first < b.first; };
    if (!std::is_sorted(first, entries.end(), by_column))
      std::sort(first, entries.end(), by_column);
    row_ends.push_back(std::ssize(entries));
  }
};

/// A sparse matrix whose rows come from `write(tile, writer)`, run in parallel over tiles of rows.
template <class T, class Write>
SparseMatrix<T> build_sparse(Index rows, Index cols, Index tile_size, const Write& write) {
  std::vector<SparseRowWriter<T>> parts(ceil_div(rows, tile_size));
  for_each_tile(rows, tile_size, [&](Tile tile) {
    SparseRowWriter<T> writer;  // Local, so that threads do not write to neighbouring memory.
    write(tile, writer);
    parts[tile.index] = std::move(writer);
  });
  std::vector<Index> starts = {0};
  for (const auto& part : parts) starts.push_back(starts.back() + std::ssize(part.entries));
  require(starts.back() <= std::numeric_limits<int>::max(), "a sparse result exceeds 2^31 entries");

  SparseMatrix<T> S(rows, cols);
  S.resizeNonZeros(starts.back());
  for_each_tile(rows, tile_size, [&](Tile tile) {
    const SparseRowWriter<T> part = std::move(parts[tile.index]);
    Index position = starts[tile.index];
    for (Index i = 0; i < tile.size(); ++i) {
      S.outerIndexPtr()[tile.begin + i + 1] = static_cast<int>(position + part.row_ends[i]);
    }
    for (const auto& [column, value] : part.entries) {
      S.innerIndexPtr()[position] = column;
      S.valuePtr()[position++] = value;
    }
  });
  return S;
}

}  // namespace fastsc
