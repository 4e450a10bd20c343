#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <fastsc/projected/clique.hpp>
#include <utility>

#include "core/disjoint_sets.hpp"
#include "projected/dense_units.hpp"
#include "projected/main_clusters.hpp"

namespace fastsc {
namespace {

// The automatic threshold is tried on a sample, falling by a constant factor.
constexpr Index kSampleRows = 8192;
// The dense units of a trial trade its depth for time. Each costs a pass over all rows in the end.
constexpr Index kTrialWork = 1'000'000'000;
constexpr Index kLeastTrialUnits = 40'000;
constexpr Index kMostTrialUnits = 200'000;
constexpr double kThresholdStep = 0.7;
constexpr Index kLeastCount = 2;
constexpr double kLeastImprovement = 1.01;
constexpr double kLeastTruncatedImprovement = 1.08;  // Its rules may lack some columns.
constexpr double kLeastTightShare = 0.7;
constexpr int kTruncatedTrialsWithoutGain = 2;

struct Component {
  const UnitLevel* level;
  std::vector<int> units;
};

struct Components {
  std::vector<Component> components;
  std::vector<ClusterOutline> outlines;
};

/// Appends the level's components, and returns each unit's.
std::vector<int> add_components(const UnitLevel& level, Components& all) {
  const TupleSet& units = level.units;
  const Index q = units.width();
  std::vector<int> next_along(units.size() * q);
  for_each_tile(units.size(), 1024, [&](const Tile& tile) {
    std::vector<int> neighbor;
    for (Index u = tile.begin; u < tile.end; ++u) {
      neighbor.assign(units[u].begin(), units[u].end());
      for (Index a = 0; a < q; ++a) {
        ++neighbor[a];
        next_along[u * q + a] = units.find(neighbor);
        --neighbor[a];
      }
    }
  });
  DisjointSets sets(units.size());
  for (Index p = 0; p < std::ssize(next_along); ++p) {
    if (next_along[p] >= 0) sets.join(static_cast<int>(p / q), next_along[p]);
  }
  std::vector<int> component_of(units.size());
  for (int u = 0; u < units.size(); ++u) {
    const int root = sets.find(u);
    component_of[u] = root == u ? static_cast<int>(all.components.size()) : component_of[root];
    if (root == u) {
      all.components.push_back({&level, {}});
      all.outlines.push_back({q, 0, 0, 0, true});
    }
    all.components[component_of[u]].units.push_back(u);
    all.outlines[component_of[u]].size += level.counts[u];
  }
  return component_of;
}

/// Whether on each axis most of the component's rows are in units well fuller than the others along
/// it, and by more than chance. Otherwise it is a cluster of fewer axes, or several that cross.
bool is_tight(const Component& component, const UnitLevel* below, const UnitCounter& counter) {
  const UnitLevel& level = *component.level;
  const Index q = level.units.width();
  std::vector<double> lifted(q);
  std::vector<double> nats(q);
  double size = 0;
  for (const int u : component.units) {
    const double count = level.counts[u];
    Index axis = 0;
    const auto compare = [&](Index rows_along) {
      const double even = static_cast<double>(rows_along) / counter.n_intervals();
      if (count >= kLeastContrast * even) lifted[axis] += count;
      nats[axis++] += count * std::log(count / even) - count + even - 1;
    };
    if (below == nullptr) {
      compare(counter.rows());
    } else {
      below->units.for_each_parent(level.units[u], [&](int p) { compare(below->counts[p]); });
    }
    size += count;
  }
  return std::ranges::min(lifted) >= kLeastTightShare * size &&
         std::ranges::min(nats) > std::log(counter.cols() * counter.n_intervals());
}

Components connect(const DenseUnits& dense, const UnitCounter& counter) {
  Components all;
  const UnitLevel* below = nullptr;
  std::vector<int> component_below;
  const double per_interval = std::log(counter.n_intervals());
  for (const UnitLevel& level : dense.levels) {
    const Index first = std::ssize(all.components);
    std::vector<int> component_of = add_components(level, all);
    const auto q = static_cast<double>(level.units.width());
    for (Index c = first; c < std::ssize(all.components); ++c) {
      const std::vector<int>& units = all.components[c].units;
      const auto cells = static_cast<double>(units.size());
      all.outlines[c].log_volume = std::log(cells) - q * per_interval;
      // The first unit by its axes and intervals, each other one by a step from a known one.
      all.outlines[c].description =
          q * (std::log(counter.cols()) + per_interval) + (cells - 1) * std::log(2 * q);
      all.outlines[c].tight = is_tight(all.components[c], below, counter);
      if (below == nullptr) continue;
      // A connected set projects into one component, so any one unit tells which.
      below->units.for_each_parent(level.units[units[0]], [&](int parent) {
        all.outlines[component_below[parent]].maximal = false;
      });
    }
    below = &level;
    component_below = std::move(component_of);
  }
  return all;
}

Ranking rank(const Components& all, const UnitCounter& counter, double copies) {
  UnitCounter::Workspace space;
  const auto mark_rows = [&](int c, RowSet& rows) {
    const Component& component = all.components[c];
    for (const int u : component.units) {
      const simd::Word* set = counter.rows_of(component.level->units[u], space);
      std::transform(rows.begin(), rows.end(), set, rows.begin(), std::bit_or());
    }
  };
  return rank_clusters({all.outlines, counter.rows(), copies, mark_rows});
}

/// The least count with count / rows >= threshold, as floating point evaluates that.
Index least_count(double threshold, Index rows) {
  const auto n = static_cast<double>(rows);
  auto count = std::max<Index>(1, static_cast<Index>(threshold * n) - 1);
  while (static_cast<double>(count) / n < threshold) ++count;
  return count;
}

double choose_threshold(const Matrix<Bin>& bins, int n_intervals, double copies,
                        UnitSearch search) {
  const Index rows = std::min(bins.rows(), kSampleRows);
  Matrix<Bin> sample(rows, bins.cols());
  Random random(0);
  for (Index i = 0; i < rows; ++i) {  // One from each of equal stretches of the rows.
    const Index begin = i * bins.rows() / rows;
    sample.row(i) = bins.row(begin + random.below((i + 1) * bins.rows() / rows - begin));
  }
  const UnitCounter counter(sample, n_intervals);
  double best_threshold = 1;
  double best_gain = 0;
  int failures = 0;
  for (double threshold = 1; failures < kTruncatedTrialsWithoutGain; threshold *= kThresholdStep) {
    const Index count = least_count(threshold, rows);
    if (count < kLeastCount) break;
    if (std::exchange(search.min_count, count) == count) continue;
    const DenseUnits dense = find_dense_units(counter, search);
    const Ranking ranking = rank(connect(dense, counter), counter, copies);
    const double gain = merit(ranking, sample, n_intervals, copies);
    if (gain > (dense.truncated ? kLeastTruncatedImprovement : kLeastImprovement) * best_gain) {
      best_gain = gain;
      best_threshold = threshold;
      failures = 0;
    } else if (dense.truncated) {
      ++failures;
    }
  }
  return best_threshold;
}

GridCluster describe(const Component& component, const ClusterOutline& outline) {
  const TupleSet& units = component.level->units;
  GridCluster cluster{std::vector<int>(units.width()), {}, outline.size, outline.maximal};
  std::ranges::transform(units[component.units[0]], cluster.dimensions.begin(), axis_of);
  cluster.cells.reserve(component.units.size() * units.width());
  for (const int u : component.units) {
    for (const int item : units[u]) cluster.cells.push_back(static_cast<Bin>(bin_of(item)));
  }
  return cluster;
}

}  // namespace

template <class T>
CliqueResult clique(const ConstRef<T>& X, const CliqueOptions& options) {
  const double given = options.density_threshold.value_or(1);
  require(given > 0 && given <= 1, "density_threshold must be above 0 and at most 1");
  require(options.max_dimension > 0 && options.max_units > 0,
          "max_dimension and max_units must be positive");
  CliqueResult result;
  result.grid = make_grid<T>(X, options.n_intervals);
  result.density_threshold = given;
  const double copies = copies_per_row<T>(X);
  UnitSearch search{0, options.prune, options.max_dimension,
                    std::min<Index>(options.max_units, std::numeric_limits<int>::max()), false};
  if (!options.density_threshold) {
    search.stop_at_limit = true;
    const Index units = std::clamp(kTrialWork / X.rows(), kLeastTrialUnits, kMostTrialUnits);
    search.max_units = std::min(search.max_units, units + X.cols() * options.n_intervals);
    result.density_threshold =
        choose_threshold(result.grid.bins, options.n_intervals, copies, search);
    // All rows may have a few more dense units than the sample had.
    if (X.rows() > kSampleRows)
      search.max_units = std::min(options.max_units, 2 * search.max_units);
  }
  search.min_count = least_count(result.density_threshold, X.rows());

  const UnitCounter counter(result.grid.bins, options.n_intervals);
  const DenseUnits dense = find_dense_units(counter, search);
  const Components all = connect(dense, counter);
  Ranking ranking = rank(all, counter, copies);
  result.truncated = dense.truncated;
  result.n_main = ranking.n_main;
  result.clusters.reserve(ranking.order.size());
  for (const int c : ranking.order) {
    result.clusters.push_back(describe(all.components[c], all.outlines[c]));
  }
  result.labels = std::move(ranking.labels);
  return result;
}

template CliqueResult clique(const ConstRef<float>&, const CliqueOptions&);
template CliqueResult clique(const ConstRef<double>&, const CliqueOptions&);

}  // namespace fastsc
