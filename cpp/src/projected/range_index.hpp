#pragma once

#include <bit>
#include <fastsc/core/types.hpp>
#include <vector>

#include "projected/leaf_kernels.hpp"

namespace fastsc {

using simd::kLeafRows;
using simd::LeafMask;

constexpr LeafMask bit_of(Index position) { return LeafMask{1} << (position % kLeafRows); }

/// Calls `visit(position)` for each row of `leaf` in `mask`.
template <class Visit>
void for_each_position(Index leaf, LeafMask mask, const Visit& visit) {
  for (; mask != 0; mask &= mask - 1) visit(leaf * kLeafRows + std::countr_zero(mask));
}

/// A k-d tree for range queries of one radius among its own rows, answered a leaf at a time as bit
/// masks. No neighbourhood is ever stored, so memory is linear whatever the radius. Distances are
/// sums of squared differences, so they are right for data far from the origin.
/// Rows are named by their position in the tree's order.
class RangeIndex {
 public:
  /// Rows are padded with zeros to a multiple of this.
  static constexpr Index kPadding = 4;

  /// Another leaf as seen from the rows of a query leaf.
  struct Near {
    Index leaf;
    LeafMask reach;  ///< The query rows that may have neighbours in it.
    LeafMask whole;  ///< Those that have all of it as neighbours.
  };

  RangeIndex(const ConstRef<double>& X, double radius);

  [[nodiscard]] Index rows() const { return std::ssize(ids_); }
  [[nodiscard]] Index cols() const { return cols_; }
  [[nodiscard]] Index stride() const { return points_.cols(); }
  [[nodiscard]] Index leaves() const { return ceil_div(rows(), kLeafRows); }
  /// The row of X at a position.
  [[nodiscard]] int id(Index position) const { return ids_[position]; }
  /// Points and radius are X's times a power of two, chosen so that squares near it are in range.
  [[nodiscard]] const double* point(Index position) const { return points_.row(position).data(); }
  [[nodiscard]] double squared_radius() const { return squared_radius_; }
  [[nodiscard]] LeafMask filled(Index leaf) const {
    return ~LeafMask{0} >> std::max<Index>(0, (leaf + 1) * kLeafRows - rows());
  }

  /// The leaves that the rows `queries` of `leaf` may reach, `leaf` itself first.
  void find_near(Index leaf, LeafMask queries, std::vector<Near>& near) const;
  /// The rows of `near.leaf` within the radius of a row of the query leaf.
  [[nodiscard]] LeafMask neighbors(Index position, const Near& near) const {
    if ((near.reach & bit_of(position)) == 0) return 0;
    return (near.whole & bit_of(position)) != 0 ? filled(near.leaf) : within(position, near.leaf);
  }
  [[nodiscard]] LeafMask within(Index position, Index leaf) const;

 private:
  /// Leaves [first, end). Nodes are in preorder: the left child follows its parent.
  struct Node {
    Index id, first, end;
    [[nodiscard]] bool is_leaf() const { return end - first == 1; }
    [[nodiscard]] Index middle() const { return (first + end) / 2; }
    [[nodiscard]] Node left() const { return {id + 1, first, middle()}; }
    [[nodiscard]] Node right() const { return {id + 2 * (middle() - first), middle(), end}; }
  };

  void split(const ConstRef<double>& X, const Node& node);
  void build(const ConstRef<double>& X, const Node& node, double scale);
  void enclose_children(const Node& node);

  Index cols_;
  double squared_radius_ = 0;
  std::vector<int> ids_;
  Matrix<double> points_;
  Matrix<double> columns_;  // A row for each leaf.
  Matrix<double> boxes_;    // A row for each node.
};

}  // namespace fastsc
