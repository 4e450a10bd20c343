#pragma once

// The one tiled search behind neighbours and sparse coding. A cheap product with a proven error
// bound shortlists the atoms that can matter; only those are scored at full precision. So results
// are exact, and the matrix of all pairs never exists.

#include <fastsc/search/neighbors.hpp>
#include <limits>
#include <vector>

#include "search/screen_kernels.hpp"

namespace fastsc {

/// Atoms made ready for searching. Read-only once built, so threads share it.
template <class T>
class AtomIndex {
 public:
  AtomIndex(const Rows<T>& atoms, Metric metric);

  [[nodiscard]] const Rows<T>& atoms() const { return atoms_; }
  [[nodiscard]] double longest_atom() const { return longest_; }
  /// How many of `queries` queries to search at once: they must fit the cache and share out well.
  [[nodiscard]] Index batch_size(Index queries) const;

 private:
  template <class>
  friend class QueryBatch;

  Rows<T> atoms_;
  Metric metric_;
  Index padded_count_;
  Index pairs_;
  Vector<T> centre_;  // Subtracted for dense distances, whose error grows with the rows' lengths.
  double longest_ = 0;
  std::vector<float> lengths_;
  std::vector<float> biases_;
  Vector<std::int16_t> panels_;  // Dense atoms.
  SparseMatrix<float> columns_;  // Sparse atoms, transposed.
};

/// The best `count` atoms, other than `skip`, that score at least `floor`.
/// The score is the product, its magnitude, or minus the squared distance.
struct Request {
  Index count = std::numeric_limits<int>::max();
  double floor = -std::numeric_limits<double>::infinity();
  Index skip = -1;
};

template <class T>
struct Match {
  T score;
  T value;  ///< The signed product, or the squared distance.
  int id;
};

/// One thread's queries: `clear`, then `add` each, `scan`, and read each one's `matches`.
template <class T>
class QueryBatch {
 public:
  QueryBatch(const AtomIndex<T>& index, Index capacity);

  void clear() { size_ = 0; }
  /// Copies the dense `query`, and returns its slot.
  Index add(const T* query, const Request& request);
  void scan();
  /// In no order. Scored on this call, which leaves the atoms in cache for the caller.
  std::span<Match<T>> matches(Index slot);

  static bool better(const Match<T>& a, const Match<T>& b) {
    return a.score > b.score || (a.score == b.score && a.id < b.id);
  }

 private:
  struct Slot {
    Request request;
    int limit;    // Listed atoms beyond which the list is cut back.
    double unit;  // score = unit * (the screen's score) - offset
    double offset;
    std::vector<int> ids;
    std::vector<float> upper;
    std::vector<float> lower;
    std::vector<Match<T>> matches;
  };

  void scan_range(Index first_slot, Index slots);
  void tighten(Index slot);
  void score_shortlist(Index slot);
  void raise_threshold(Index slot, double score);

  const AtomIndex<T>& index_;
  Index size_ = 0;
  Matrix<T> queries_;
  Vector<T> centred_;
  Vector<std::int16_t> quantised_;
  Vector<float> products_;
  std::vector<T> values_;
  std::vector<Slot> slots_;
  std::vector<simd::Shortlist> lists_;
};

}  // namespace fastsc
