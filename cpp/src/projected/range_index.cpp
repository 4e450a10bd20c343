#include "projected/range_index.hpp"

#include <array>
#include <fastsc/core/parallel.hpp>
#include <numeric>
#include <utility>

#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

/// Boxes decide only what is clear by this margin; rows near the radius are measured one by one.
constexpr double kBoxMargin = 1e-9;
constexpr Index kRowsToChooseAxis = 64;
constexpr Index kLeavesPerTask = 64;

}  // namespace

RangeIndex::RangeIndex(const ConstRef<double>& X, double radius)
    : cols_(X.cols()), ids_(X.rows()), points_(X.rows(), round_up(cols_, kPadding)) {
  require(radius > 0 && std::isfinite(radius), "eps must be positive and finite");
  require(X.size() > 0 && X.rows() <= std::numeric_limits<int>::max(),
          "X needs a column, and from 1 to 2^31 - 1 rows");
  const double largest = X.cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
  require(std::isfinite(largest), "X holds NaN or infinity");
  const double scale = std::ldexp(1.0, -std::ilogb(std::max({radius, largest * 1e-300, 1e-300})));
  squared_radius_ = (radius * scale) * (radius * scale);
  std::iota(ids_.begin(), ids_.end(), 0);
  columns_.resize(leaves(), cols_ * kLeafRows);
  boxes_.resize(2 * leaves() - 1, 2 * cols_);

  std::vector<Node> upper;
  for (std::vector<Node> level{{0, 0, leaves()}}; !level.empty();) {
    const auto is_small = [](const Node& node) { return node.end - node.first <= kLeavesPerTask; };
    parallel_for(std::ssize(level), [&](Index t, int) {
      is_small(level[t]) ? build(X, level[t], scale) : split(X, level[t]);
    });
    std::erase_if(level, is_small);
    for (const Node& node : std::exchange(level, {})) {
      upper.push_back(node);
      level.insert(level.end(), {node.left(), node.right()});
    }
  }
  std::for_each(upper.rbegin(), upper.rend(), [&](const Node& node) { enclose_children(node); });
}

void RangeIndex::split(const ConstRef<double>& X, const Node& node) {
  const Index begin = node.first * kLeafRows;
  const Index count = std::min(rows(), node.end * kLeafRows) - begin;
  // Mean spread, unlike the range, follows the bulk of the rows rather than a few strays.
  Eigen::RowVectorXd spread = Eigen::RowVectorXd::Zero(cols_);
  const Index step = ceil_div(count, kRowsToChooseAxis);
  for (Index p = 0; p < count; p += step) {
    spread += (X.row(ids_[begin + p]) - X.row(ids_[begin + (p + count / 2) % count])).cwiseAbs();
  }
  Index axis = 0;
  spread.maxCoeff(&axis);
  std::vector<std::pair<double, int>> keys(count);
  for (Index p = 0; p < count; ++p) keys[p] = {X(ids_[begin + p], axis), ids_[begin + p]};
  std::nth_element(keys.begin(), keys.begin() + (node.middle() * kLeafRows - begin), keys.end(),
                   [](const auto& a, const auto& b) { return a.first < b.first; });
  for (Index p = 0; p < count; ++p) ids_[begin + p] = keys[p].second;
}

void RangeIndex::enclose_children(const Node& node) {
  const auto left = boxes_.row(node.left().id);
  const auto right = boxes_.row(node.right().id);
  boxes_.row(node.id).head(cols_) = left.head(cols_).cwiseMin(right.head(cols_));
  boxes_.row(node.id).tail(cols_) = left.tail(cols_).cwiseMax(right.tail(cols_));
}

void RangeIndex::build(const ConstRef<double>& X, const Node& node, double scale) {
  if (!node.is_leaf()) {
    split(X, node);
    build(X, node.left(), scale);
    build(X, node.right(), scale);
    enclose_children(node);
    return;
  }
  const Index begin = node.first * kLeafRows;
  const Index end = std::min(rows(), begin + kLeafRows);
  points_.middleRows(begin, end - begin).setZero();
  for (Index p = begin; p < end; ++p) points_.row(p).head(cols_) = scale * X.row(ids_[p]);
  for (Index j = 0; j < cols_; ++j) {
    auto column = columns_.row(node.first).segment<kLeafRows>(j * kLeafRows);
    for (Index p = 0; p < kLeafRows; ++p) column[p] = points_(std::min(begin + p, end - 1), j);
    boxes_(node.id, j) = column.minCoeff();
    boxes_(node.id, cols_ + j) = column.maxCoeff();
  }
}

void RangeIndex::find_near(Index leaf, LeafMask queries, std::vector<Near>& near) const {
  near.clear();
  const double outer = squared_radius_ * (1 + kBoxMargin);
  const double inner = squared_radius_ * (1 - kBoxMargin);
  std::array<Node, 64> stack;
  stack[0] = {0, 0, leaves()};
  for (Index depth = queries != 0 ? 1 : 0; depth > 0;) {
    const Node node = stack[--depth];
    LeafMask whole = 0;
    const LeafMask reach =
        queries & simd::dispatch([&](auto isa) {
          return simd::LeafKernels<isa>::reaching(columns_.row(leaf).data(), cols_,
                                                  boxes_.row(node.id).data(), outer, inner, whole);
        });
    if (reach == 0) continue;
    if (node.is_leaf() || (whole & queries) == reach) {
      for (Index other = node.first; other < node.end; ++other) {
        near.push_back({other, reach, whole & queries});
        if (other == leaf) std::swap(near.front(), near.back());
      }
    } else {
      stack[depth++] = node.right();
      stack[depth++] = node.left();
    }
  }
}

LeafMask RangeIndex::within(Index position, Index leaf) const {
  return filled(leaf) & simd::dispatch([&](auto isa) {
           return simd::LeafKernels<isa>::within(columns_.row(leaf).data(), cols_, point(position),
                                                 squared_radius_);
         });
}

}  // namespace fastsc
