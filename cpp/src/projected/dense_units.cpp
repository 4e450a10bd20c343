#include "projected/dense_units.hpp"

#include <fastsc/core/parallel.hpp>
#include <fastsc/projected/clique.hpp>
#include <map>
#include <numeric>
#include <string>

namespace fastsc {
namespace {

constexpr Index kUnitsPerTile = 256;

void append(UnitLevel& level, std::span<const int> prefix, int item, int count) {
  level.units.add(prefix, item);
  level.counts.push_back(count);
}

UnitLevel first_level(const UnitCounter& counter, Index min_count) {
  UnitLevel level{TupleSet(1), {}};
  UnitCounter::Workspace space;
  for (int axis = 0; axis < counter.cols(); ++axis) {
    for (int bin = 0; bin < counter.n_intervals(); ++bin) {
      const int item = axis * kItemsPerAxis + bin;
      const auto* set = counter.rows_of({&item, 1}, space);
      const Index count = counter.count_common(set, set);
      if (count >= min_count) append(level, {}, item, count);
    }
  }
  return level;
}

/// The dense units with one more axis, or nothing if they are more than `room`.
std::optional<UnitLevel> next_level(const UnitCounter& counter, const UnitLevel& level,
                                    const UnitSearch& search, Index room) {
  const TupleSet& units = level.units;
  std::vector<int> last_items(units.size());
  std::vector<Index> ends(units.size());
  for (Index u = 0; u < units.size(); ++u) {
    last_items[u] = units[u].back();
    ends[u] = u > 0 && ends[u - 1] > u ? ends[u - 1] : units.siblings_end(u);
  }

  struct Extension {
    int unit, item, count;
  };
  // Few units are each a long job.
  const Index tile_size = std::clamp<Index>(units.size() / 64, 1, kUnitsPerTile);
  std::vector<std::vector<Extension>> found(ceil_div(units.size(), tile_size));
  std::atomic<Index> total = 0;
  PerWorker<UnitCounter::Workspace> spaces;
  Stage stage("dense units", units.size());
  for_each_tile(units.size(), tile_size, [&](const Tile& tile) {
    std::vector<int> counts;
    std::vector<int> joined;
    for (Index u = tile.begin; u < tile.end && total <= room; ++u) {
      Index first = u + 1;
      while (first < ends[u] && axis_of(last_items[first]) == axis_of(last_items[u])) ++first;
      const auto items = std::span(last_items).subspan(first, ends[u] - first);
      counter.count_extensions(units[u], level.counts[u], items, search.min_count,
                               spaces.get(tile.worker), counts);
      Index dense = 0;
      for (Index p = 0; p < std::ssize(items); ++p) {
        if (counts[p] < search.min_count) continue;
        // A dense unit's projections are dense, so only pruning can have removed one.
        bool supported = true;
        if (search.prune) {
          joined.assign(units[u].begin(), units[u].end());
          joined.push_back(items[p]);
          units.for_each_parent(joined, [&](int parent) { supported &= parent >= 0; });
        }
        if (!supported) continue;
        found[tile.index].push_back({static_cast<int>(u), items[p], counts[p]});
        ++dense;
      }
      total += dense;
    }
    stage.advance(tile.size());
  });
  if (total > room) return std::nullopt;

  UnitLevel next{TupleSet(units.width() + 1), {}};
  for (const auto& part : found) {
    for (const auto [unit, item, count] : part) append(next, units[unit], item, count);
  }
  return next;
}

UnitLevel prune_subspaces(const UnitLevel& level) {
  std::map<std::vector<int>, Index> coverage;
  std::vector<const Index*> coverage_of_unit;
  std::vector<int> axes(level.units.width());
  for (Index u = 0; u < level.units.size(); ++u) {
    std::ranges::transform(level.units[u], axes.begin(), axis_of);
    coverage_of_unit.push_back(&(coverage[axes] += level.counts[u]));
  }
  std::vector<Index> falling;
  falling.reserve(coverage.size());
  for (const auto& subspace : coverage) falling.push_back(subspace.second);
  std::ranges::sort(falling, std::greater());
  const Index least = falling[mdl_cut(falling) - 1];

  UnitLevel kept{TupleSet(level.units.width()), {}};
  for (Index u = 0; u < level.units.size(); ++u) {
    const auto unit = level.units[u];
    if (*coverage_of_unit[u] < least) continue;
    append(kept, unit.first(unit.size() - 1), unit.back(), level.counts[u]);
  }
  return kept;
}

/// A unit of q axes has 2^q - 1 projections, all dense. Greedily extending the fullest unit of
/// `level` often shows an explosion at once. Returns the level that would pass the limit, or 0.
Index foresee_explosion(const UnitCounter& counter, const UnitLevel& first, const UnitLevel& level,
                        const UnitSearch& search) {
  const auto fullest = std::ranges::max_element(level.counts);
  const auto start = level.units[fullest - level.counts.begin()];
  std::vector<int> unit(start.begin(), start.end());
  std::vector<int> items(first.counts.size());
  for (Index u = 0; u < first.units.size(); ++u) items[u] = first.units[u][0];
  UnitCounter::Workspace space;
  std::vector<int> counts;
  for (Index size = *fullest; unit.size() < 64;) {
    std::erase_if(items, [&](int item) { return std::ranges::count(unit, item) > 0; });
    counter.count_extensions(unit, size, items, search.min_count, space, counts);
    const auto best = std::ranges::max_element(counts);
    if (best == counts.end() || *best < search.min_count) break;
    unit.push_back(items[best - counts.begin()]);
    size = *best;
  }
  const Index q = std::ssize(unit);
  double subsets = 1;
  double total = 0;
  for (Index k = 1; k <= std::min(q, search.max_dimension); ++k) {
    subsets = subsets * static_cast<double>(q - k + 1) / static_cast<double>(k);
    total += subsets;
    if (total > static_cast<double>(search.max_units)) return k;
  }
  return 0;
}

[[noreturn]] void refuse(Index level, Index max_units) {
  throw std::invalid_argument(
      "CLIQUE would hold more than max_units=" + std::to_string(max_units) +
      " dense units by level " + std::to_string(level) +
      ", the subspaces of that many columns. Raise density_threshold, set a lower max_dimension, "
      "or raise max_units.");
}

}  // namespace

Index mdl_cut(std::span<const Index> coverages) {
  const Index count = std::ssize(coverages);
  std::vector<Index> sums(count + 1);
  std::partial_sum(coverages.begin(), coverages.end(), sums.begin() + 1);
  // Equal coverages form one run, so a group costs a step for each distinct value.
  std::vector<Index> run_end(count);
  for (Index s = count - 1; s >= 0; --s) {
    run_end[s] = s + 1 < count && coverages[s + 1] == coverages[s] ? run_end[s + 1] : s + 1;
  }
  const auto bits = [](Index value) { return value == 0 ? 0.0 : std::log2(std::abs(value)); };
  const auto group_bits = [&](Index begin, Index end) {
    if (begin == end) return 0.0;
    const Index mean = ceil_div(sums[end] - sums[begin], end - begin);
    double total = bits(mean);
    for (Index s = begin; s < end; s = run_end[s]) {
      total += static_cast<double>(run_end[s] - s) * bits(coverages[s] - mean);
    }
    return total;
  };
  Index best = 0;
  double fewest_bits = std::numeric_limits<double>::infinity();
  for (Index kept = 0; kept < count;) {
    checkpoint();
    kept = run_end[kept];  // Subspaces of equal coverage stay or go together.
    const double total = group_bits(0, kept) + group_bits(kept, count);
    if (total > fewest_bits) continue;
    fewest_bits = total;
    best = kept;
  }
  return best;
}

DenseUnits find_dense_units(const UnitCounter& counter, const UnitSearch& search) {
  DenseUnits found;
  Index room = search.max_units;
  std::optional<UnitLevel> level = first_level(counter, search.min_count);
  if (level->units.size() > room) level.reset();
  while (level && !level->counts.empty()) {
    UnitLevel& kept =
        found.levels.emplace_back(search.prune ? prune_subspaces(*level) : std::move(*level));
    kept.units.build_index();
    room -= kept.units.size();
    if (kept.units.width() == search.max_dimension) return found;
    if (!search.prune && !search.stop_at_limit) {
      const Index fatal_level = foresee_explosion(counter, found.levels[0], kept, search);
      if (fatal_level > 0) refuse(fatal_level, search.max_units);
    }
    level = next_level(counter, kept, search, room);
  }
  found.truncated = !level;
  if (found.truncated && (!search.stop_at_limit || found.levels.empty())) {
    refuse(std::ssize(found.levels) + 1, search.max_units);
  }
  return found;
}

}  // namespace fastsc
