#pragma once

#include <fastsc/core/index.hpp>
#include <numeric>
#include <utility>
#include <vector>

namespace fastsc {

/// Union-find in which a set's root is its lowest member.
class DisjointSets {
 public:
  explicit DisjointSets(Index size) : parent_(size), sets_(size) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  int find(int member) {
    while (parent_[member] != member) member = parent_[member] = parent_[parent_[member]];
    return member;
  }
  void join(int a, int b) {
    a = find(a);
    b = find(b);
    if (a == b) return;
    if (a > b) std::swap(a, b);
    parent_[b] = a;
    --sets_;
  }
  [[nodiscard]] Index sets() const { return sets_; }

 private:
  std::vector<int> parent_;
  Index sets_;
};

}  // namespace fastsc
