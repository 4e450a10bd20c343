#pragma once

#include <cstdint>
#include <fastsc/core/types.hpp>
#include <span>
#include <vector>

namespace fastsc {

/// The number of an interval along one axis.
using Bin = std::uint8_t;
/// Also the bin of a value that lies in no interval.
constexpr int kMaxIntervals = 255;

/// Rows placed in equal intervals of each column's range: [low, high), the last one closed.
struct Grid {
  /// Row j holds the borders of column j. Each is the shortest decimal near the exact border that
  /// parts the rows as it does, so a printed rule selects exactly its cluster's rows.
  Matrix<double> edges;
  /// n x d. A constant column is `kMaxIntervals` throughout.
  Matrix<Bin> bins;
};

template <class T>
Grid make_grid(const ConstRef<T>& X, int n_intervals);

/// The rows that lie in any of `cells`, which holds one bin per dimension for each cell.
std::vector<int> rows_in_cells(const ConstRef<Bin>& bins, std::span<const int> dimensions,
                               std::span<const Bin> cells);

/// The first and last interval on each dimension.
struct Box {
  std::vector<int> first;
  std::vector<int> last;
};

/// A short list of boxes, which may overlap, whose union is exactly `cells`. Largest first.
std::vector<Box> cover_with_boxes(std::span<const Bin> cells, Index n_dimensions);

}  // namespace fastsc
