#include "projected/regions.hpp"

#include <bit>
#include <fastsc/core/random.hpp>

namespace fastsc {
namespace {

constexpr double kLeastRowsPerCell = 2;  // With fewer, a region has cells that no row shows.

}  // namespace

Regions::Regions(const ConstRef<double>& X, double least_width)
    : X_(X),
      least_width_(least_width),
      ranges_(X.colwise().maxCoeff() - X.colwise().minCoeff()),
      bins_(make_grid<double>(X, kIntervals).bins) {}

Regions::Occupancy Regions::occupancy(std::span<const int> axes, std::span<const int> rows,
                                      int ignored_axis) const {
  std::vector<std::pair<std::uint64_t, int>> table(std::bit_ceil(2 * rows.size()));
  Occupancy found;
  for (const int i : rows) {
    std::uint64_t cell = 0;
    for (const int j : axes) cell = cell * (kIntervals + 1) + (j == ignored_axis ? 0 : bins_(i, j));
    std::size_t slot = Random::mix(cell) & (table.size() - 1);
    while (table[slot].second > 0 && table[slot].first != cell) slot = (slot + 1) % table.size();
    auto& [key, count] = table[slot];
    key = cell;
    found.cells += count == 0 ? 1 : 0;
    found.pairs += count++;
  }
  return found;
}

ClusterOutline Regions::outline(std::span<const int> axes, std::span<const int> rows) const {
  const auto q = static_cast<double>(axes.size());
  const auto size = static_cast<double>(rows.size());
  // Each axis is named, and its two ends are placed to about one part in the root of the rows.
  ClusterOutline box{std::ssize(axes), std::ssize(rows), 0,
                     q * (std::log(X_.cols()) + std::log(X_.rows())), true};
  const Occupancy held = occupancy(axes, rows, -1);
  for (const int j : axes) {
    const auto value = [&](int row) { return X_(row, j); };
    const auto [lowest, highest] = std::ranges::minmax(rows, {}, value);
    const double width = std::max(value(highest) - value(lowest), least_width_) / ranges_[j];
    box.log_volume += std::log(std::min(1.0, width));
    // A ring spans an axis too, but there its rows meet far more often than even ones would.
    if (box.tight && kLeastContrast * width > 1) {
      box.tight = kIntervals * held.pairs > kLeastContrast * occupancy(axes, rows, j).pairs;
    }
  }
  ClusterOutline cells = box;
  cells.log_volume = std::log(held.cells) - q * std::log(kIntervals);
  cells.description += (held.cells - 1) * std::log(2 * q);
  const auto nats = [&](const ClusterOutline& c) { return size * c.log_volume + c.description; };
  return size >= kLeastRowsPerCell * held.cells && nats(cells) < nats(box) ? cells : box;
}

}  // namespace fastsc
