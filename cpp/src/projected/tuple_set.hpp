#pragma once

#include <algorithm>
#include <bit>
#include <fastsc/core/random.hpp>
#include <span>
#include <vector>

namespace fastsc {

/// Distinct tuples of one width, found by value. Added in lexicographic order they are one level of
/// a lattice, in which two tuples that differ only in their last item join into one of the next.
class TupleSet {
 public:
  explicit TupleSet(Index width) : width_(width) {}

  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Index size() const { return std::ssize(items_) / width_; }
  std::span<const int> operator[](Index t) const {
    return {items_.data() + t * width_, static_cast<std::size_t>(width_)};
  }

  void add(std::span<const int> prefix, int last) {
    items_.insert(items_.end(), prefix.begin(), prefix.end());
    items_.push_back(last);
  }

  /// Call after the last `add` and before `find`.
  void build_index() {
    slots_.assign(std::bit_ceil(static_cast<std::size_t>(2 * size() + 1)), -1);
    for (Index t = 0; t < size(); ++t) slots_[slot_of((*this)[t])] = static_cast<int>(t);
  }

  /// The tuple's position, or -1.
  [[nodiscard]] int find(std::span<const int> tuple) const { return slots_[slot_of(tuple)]; }

  /// Calls `visit(position or -1)` for each way to drop one item from `wider`.
  template <class Visit>
  void for_each_parent(std::span<const int> wider, const Visit& visit) const {
    std::vector<int> parent(wider.begin() + 1, wider.end());
    for (Index dropped = 0; dropped <= width_; ++dropped) {
      if (dropped > 0) parent[dropped - 1] = wider[dropped - 1];
      visit(find(parent));
    }
  }

  /// One past the last tuple that differs from tuple `t` only in its last item.
  [[nodiscard]] Index siblings_end(Index t) const {
    const auto prefix = (*this)[t].first(width_ - 1);
    Index end = t + 1;
    while (end < size() && std::ranges::equal(prefix, (*this)[end].first(width_ - 1))) ++end;
    return end;
  }

 private:
  [[nodiscard]] std::size_t slot_of(std::span<const int> tuple) const {
    std::uint64_t hash = 0;
    for (const int item : tuple) hash = hash * 0x9e3779b97f4a7c15U + static_cast<unsigned>(item);
    const std::size_t mask = slots_.size() - 1;
    std::size_t slot = Random::mix(hash) & mask;
    while (slots_[slot] >= 0 && !std::ranges::equal(tuple, (*this)[slots_[slot]])) {
      slot = (slot + 1) & mask;
    }
    return slot;
  }

  Index width_;
  std::vector<int> items_;
  std::vector<int> slots_;
};

}  // namespace fastsc
