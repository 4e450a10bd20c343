#pragma once

#include <fastsc/projected/grid.hpp>

#include "projected/count_kernels.hpp"

namespace fastsc {

/// An item is one interval of one axis. A unit is an ascending tuple of items on distinct axes.
constexpr int kItemsPerAxis = kMaxIntervals + 1;
constexpr int axis_of(int item) { return item / kItemsPerAxis; }
constexpr int bin_of(int item) { return item % kItemsPerAxis; }

/// Counts the rows in units of a grid, from a bitset for each item and one for each row.
class UnitCounter {
 public:
  struct Workspace {
    std::vector<simd::Word> set;
    std::vector<int> rows;
    // Units come in order, so the marks of their common prefix are gathered once, where they fit
    // the cache, and their rows are dealt out by interval once for each last axis.
    std::vector<int> prefix;
    std::vector<simd::Word> prefix_marks;
    Index prefix_size = 0;
    int dealt_axis = -1;
    Vector<int> dealt;
    std::vector<simd::Word> planes;
  };

  UnitCounter(const ConstRef<Bin>& bins, int n_intervals);

  [[nodiscard]] Index rows() const { return rows_; }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] int n_intervals() const { return n_intervals_; }
  [[nodiscard]] Index words() const { return words_; }

  /// The unit's rows, valid until `space` is used again.
  const simd::Word* rows_of(std::span<const int> unit, Workspace& space) const;
  /// How many rows two sets share.
  [[nodiscard]] Index count_common(const simd::Word* a, const simd::Word* b) const;
  /// counts[p] = the rows in `unit`, which has `size` of them, that also lie in the ascending
  /// items[p]. A count below `min_count` may be given as 0.
  void count_extensions(std::span<const int> unit, Index size, std::span<const int> items,
                        Index min_count, Workspace& space, std::vector<int>& counts) const;

 private:
  [[nodiscard]] Index place_of(int item) const {
    return Index{axis_of(item)} * n_intervals_ + bin_of(item);
  }
  [[nodiscard]] const simd::Word* rows_of(int item) const {
    return sets_.data() + place_of(item) * words_;
  }
  /// A unit's rows in `marks`, with room after them for a group of the row `empty`.
  struct Listed {
    const simd::Word* marks;
    int* rows;
    Index empty;
  };
  Listed list_rows(std::span<const int> unit, Index size, Workspace& space) const;
  Listed list_from_prefix(std::span<const int> unit, Index size, Workspace& space) const;
  simd::Tally tally(const Listed& list, Index size, Index first_word, Index used,
                    Workspace& space) const;

  Index rows_;
  Index cols_;
  int n_intervals_;
  Index words_;
  Index mark_words_;
  Vector<simd::Word> sets_;   // The rows of each item.
  Vector<simd::Word> marks_;  // The items of each row, then an empty row and padding.
};

}  // namespace fastsc
