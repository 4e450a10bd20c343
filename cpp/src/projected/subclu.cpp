#include <fastsc/core/parallel.hpp>
#include <fastsc/projected/dbscan.hpp>
#include <fastsc/projected/subclu.hpp>
#include <numeric>
#include <string>

#include "projected/regions.hpp"
#include "projected/tuple_set.hpp"

namespace fastsc {
namespace {

constexpr Index kMaxMemberships = Index{1} << 28;  // A GiB of row numbers.

struct Found {
  SubspaceCluster cluster;
  int core_row = -1;
  ClusterOutline outline{};
};

/// The subspaces of one dimension that hold clusters.
struct Level {
  TupleSet subspaces;
  std::vector<std::vector<Found>> clusters;
};

Index count_members(const std::vector<Found>& clusters) {
  Index count = 0;
  for (const Found& found : clusters) count += std::ssize(found.cluster.members);
  return count;
}

class Search {
 public:
  Search(const ConstRef<double>& X, const Regions& regions, const SubcluOptions& options)
      : X_(X), regions_(regions), options_(options) {}

  /// Returns false if it stopped at a limit.
  bool run() {
    TupleSet candidates(1);
    for (int j = 0; j < X_.cols(); ++j) {
      if (regions_.varies(j)) candidates.add({}, j);
    }
    while (candidates.size() > 0) {
      tried_ += candidates.size();
      if (tried_ > options_.max_subspaces) {
        return stop(candidates.width(), "try more than max_subspaces=" +
                                            std::to_string(options_.max_subspaces) + " subspaces");
      }
      if (!add_level(candidates)) return stop(candidates.width(), "hold over a GiB of members");
      if (candidates.width() == options_.max_dimension) break;
      candidates = join(levels_.back().subspaces);
    }
    return true;
  }

  std::vector<Level>& levels() { return levels_; }

 private:
  [[nodiscard]] bool stop(Index level, const std::string& excess) const {
    if (options_.stop_at_limit && level > 1) return false;
    throw std::invalid_argument("SUBCLU would " + excess + " by level " + std::to_string(level) +
                                ", the subspaces of that many columns. Lower eps, raise "
                                "min_samples, or set a lower max_dimension.");
  }

  /// The subspaces whose parents all hold clusters; past the limit, only enough to show that.
  [[nodiscard]] TupleSet join(const TupleSet& parents) const {
    TupleSet joined(parents.width() + 1);
    const Index room = options_.max_subspaces - tried_;
    for (Index s = 0; s < parents.size() && joined.size() <= room; ++s) {
      checkpoint();
      std::vector<int> axes(parents[s].begin(), parents[s].end());
      axes.push_back(0);
      for (Index sibling = s + 1, end = parents.siblings_end(s); sibling < end; ++sibling) {
        axes.back() = parents[sibling].back();
        bool supported = true;
        parents.for_each_parent(axes, [&](int parent) { supported &= parent >= 0; });
        if (supported) joined.add(parents[s], axes.back());
      }
    }
    return joined;
  }

  /// A clustered row is clustered in every parent too, so the smallest parent's rows suffice.
  [[nodiscard]] std::vector<int> possible_members(std::span<const int> axes) const {
    std::vector<int> rows;
    if (levels_.empty()) {
      rows.resize(X_.rows());
      std::iota(rows.begin(), rows.end(), 0);
      return rows;
    }
    const std::vector<Found>* smallest = nullptr;
    levels_.back().subspaces.for_each_parent(axes, [&](int parent) {
      const std::vector<Found>& clusters = levels_.back().clusters[parent];
      if (smallest == nullptr || count_members(clusters) < count_members(*smallest)) {
        smallest = &clusters;
      }
    });
    for (const Found& found : *smallest) {
      rows.insert(rows.end(), found.cluster.members.begin(), found.cluster.members.end());
    }
    if (smallest->size() > 1) std::ranges::sort(rows);
    return rows;
  }

  [[nodiscard]] std::vector<Found> cluster_subspace(std::span<const int> axes) const {
    const std::vector<int> rows = possible_members(axes);
    const Matrix<double> projected = X_(rows, axes);
    const auto [labels, is_core] = dbscan(projected, options_.eps, options_.min_samples);
    std::vector<Found> clusters(labels.maxCoeff() + 1);
    for (Index r = 0; r < labels.size(); ++r) {
      if (labels[r] < 0) continue;
      clusters[labels[r]].cluster.members.push_back(rows[r]);
      if (is_core[r]) clusters[labels[r]].core_row = rows[r];
    }
    for (Found& found : clusters) {
      found.cluster.dimensions.assign(axes.begin(), axes.end());
      found.outline = regions_.outline(axes, found.cluster.members);
    }
    return clusters;
  }

  bool add_level(const TupleSet& candidates) {
    std::vector<std::vector<Found>> results(candidates.size());
    Stage stage("subspaces", candidates.size());
    parallel_for(candidates.size(), [&](Index s, int) {
      if (memberships_ > kMaxMemberships) return;
      results[s] = cluster_subspace(candidates[s]);
      memberships_ += count_members(results[s]);
      stage.advance();
    });
    if (memberships_ > kMaxMemberships) return false;

    Level level{TupleSet(candidates.width()), {}};
    for (Index s = 0; s < candidates.size(); ++s) {
      if (results[s].empty()) continue;
      if (!levels_.empty()) mark_projections(candidates[s], results[s]);
      level.subspaces.add(candidates[s].first(candidates.width() - 1), candidates[s].back());
      level.clusters.push_back(std::move(results[s]));
    }
    level.subspaces.build_index();
    levels_.push_back(std::move(level));
    return true;
  }

  /// A cluster's cores are cores of one cluster in each parent, so any one of them tells which.
  void mark_projections(std::span<const int> axes, const std::vector<Found>& clusters) {
    levels_.back().subspaces.for_each_parent(axes, [&](int parent) {
      for (Found& below : levels_.back().clusters[parent]) {
        below.cluster.maximal =
            below.cluster.maximal && std::ranges::none_of(clusters, [&](const Found& above) {
              return std::ranges::binary_search(below.cluster.members, above.core_row);
            });
      }
    });
  }

  const ConstRef<double>& X_;
  const Regions& regions_;
  const SubcluOptions& options_;
  std::vector<Level> levels_;
  Index tried_ = 0;
  std::atomic<Index> memberships_ = 0;
};

}  // namespace

SubcluResult subclu(const ConstRef<double>& X, const SubcluOptions& options) {
  require(X.size() > 0 && X.allFinite(), "X must hold finite numbers, and at least one");
  require(options.max_dimension > 0, "max_dimension must be positive");
  const Regions regions(X, options.eps);
  Search search(X, regions, options);
  SubcluResult result;
  result.truncated = !search.run();

  std::vector<SubspaceCluster*> all;
  std::vector<ClusterOutline> outlines;
  for (Level& level : search.levels()) {
    for (auto& clusters : level.clusters) {
      for (Found& found : clusters) {
        all.push_back(&found.cluster);
        outlines.emplace_back(found.outline).maximal = found.cluster.maximal;
      }
    }
  }
  const auto mark_rows = [&](int c, RowSet& rows) {
    for (const unsigned i : all[c]->members) rows[i / 64] |= std::uint64_t{1} << (i % 64);
  };
  const double copies = copies_per_row<double>(X);
  Ranking ranking = rank_clusters({std::move(outlines), X.rows(), copies, mark_rows});
  for (const int c : ranking.order) result.clusters.push_back(std::move(*all[c]));
  result.n_main = ranking.n_main;
  result.gain = merit(ranking, regions.bins(), Regions::kIntervals, copies);
  result.labels = std::move(ranking.labels);
  return result;
}

}  // namespace fastsc
