#include "projected/density.hpp"

#include <fastsc/core/parallel.hpp>

#include "core/disjoint_sets.hpp"

namespace fastsc {
namespace {

using Near = RangeIndex::Near;
constexpr Index kLeavesPerTile = 8;
constexpr Index kLeavesPerMerge = 512;  // Bounds the links held at once.

/// DBSCAN in passes over the leaves, each of which stops as soon as its question is answered.
class DensityPasses {
 public:
  DensityPasses(const RangeIndex& index, const DensityRules& rules)
      : index_(index), rules_(rules), cores_(index.leaves()), group_(index.rows()) {}

  void find_cores(Index min_samples) {
    for_each_leaf(0, index_.leaves(), [&](Index leaf, std::vector<Near>& near) {
      LeafMask undecided = 0;
      for_each_position(leaf, index_.filled(leaf), [&](Index p) {
        if (rules_.may_be_core && !rules_.may_be_core(p)) return;
        const bool core_at_home = count_related(p, leaf, index_.within(p, leaf), min_samples) == 0;
        (core_at_home ? cores_[leaf] : undecided) |= bit_of(p);
      });
      index_.find_near(leaf, undecided, near);
      for_each_position(leaf, undecided, [&](Index p) {
        Index missing = min_samples;
        for (auto other = near.begin(); missing > 0 && other != near.end(); ++other) {
          missing = count_related(p, other->leaf, index_.neighbors(p, *other), missing);
        }
        if (missing == 0) cores_[leaf] |= bit_of(p);
      });
      group_within(leaf);
    });
  }

  DisjointSets link_cores() {
    DisjointSets sets(index_.rows());
    for (Index begin = 0; begin < index_.leaves(); begin += kLeavesPerMerge) {
      const Index end = std::min(index_.leaves(), begin + kLeavesPerMerge);
      std::vector<std::vector<std::pair<int, int>>> links(end - begin);
      for_each_leaf(begin, end, [&](Index leaf, std::vector<Near>& near) {
        index_.find_near(leaf, cores_[leaf], near);
        for (const Near& other : near) {
          if (other.leaf < leaf) link_groups(leaf, other, links[leaf - begin]);
        }
      });
      for (Index leaf = begin; leaf < end; ++leaf) {
        for (const auto& [p, q] : links[leaf - begin]) sets.join(p, q);
        for_each_position(leaf, cores_[leaf], [&](Index p) {
          sets.join(p, leaf * kLeafRows + std::countr_zero(group_[p]));
        });
      }
    }
    return sets;
  }

  DensityClusters label(DisjointSets sets) {
    const Index n = index_.rows();
    DensityClusters result{Labels::Constant(n, -1), Vector<bool>::Zero(n)};
    Labels& labels = result.labels;
    for (Index leaf = 0; leaf < index_.leaves(); ++leaf) {
      for_each_position(leaf, cores_[leaf], [&](Index p) { labels[index_.id(p)] = sets.find(p); });
    }
    std::vector<int> label_of_root(n, -1);
    for (int i = 0, next = 0; i < n; ++i) {
      if (labels[i] < 0) continue;
      if (label_of_root[labels[i]] < 0) label_of_root[labels[i]] = next++;
      labels[i] = label_of_root[labels[i]];
      result.is_core[i] = true;
    }
    if (!result.is_core.any()) return result;

    for_each_leaf(0, index_.leaves(), [&](Index leaf, std::vector<Near>& near) {
      const LeafMask others = index_.filled(leaf) & ~cores_[leaf];
      index_.find_near(leaf, others, near);
      for (const Near& other : near) {
        if (cores_[other.leaf] == 0) continue;
        for_each_position(leaf, other.reach, [&](Index p) {
          int& own = labels[index_.id(p)];
          const LeafMask touched = index_.neighbors(p, other) & cores_[other.leaf];
          for_each_position(other.leaf, touched, [&](Index q) {
            const int offered = labels[index_.id(q)];
            if ((own < 0 || offered < own) && related(p, q)) own = offered;
          });
        });
      }
    });
    return result;
  }

 private:
  template <class Visit>
  void for_each_leaf(Index begin, Index end, const Visit& visit) const {
    for_each_tile(end - begin, kLeavesPerTile, [&](const Tile& tile) {
      std::vector<Near> near;
      for (Index t = tile.begin; t < tile.end; ++t) visit(begin + t, near);
    });
  }

  [[nodiscard]] bool related(Index p, Index q) const {
    return !rules_.related || rules_.related(p, q);
  }

  /// How many of `missing` neighbours are still missing after those in `mask`.
  [[nodiscard]] Index count_related(Index p, Index leaf, LeafMask mask, Index missing) const {
    if (!rules_.related) return std::max<Index>(0, missing - std::popcount(mask));
    for (; mask != 0 && missing > 0; mask &= mask - 1) {
      missing -= related(p, leaf * kLeafRows + std::countr_zero(mask)) ? 1 : 0;
    }
    return missing;
  }

  /// Splits a leaf's cores into the groups that are connected inside it.
  void group_within(Index leaf) {
    for (LeafMask left = cores_[leaf]; left != 0;) {
      LeafMask group = bit_of(std::countr_zero(left));
      for (LeafMask open = group; open != 0 && group != left;) {
        const Index p = leaf * kLeafRows + std::countr_zero(open);
        open &= open - 1;
        for_each_position(leaf, index_.within(p, leaf) & left & ~group, [&](Index q) {
          if (!related(p, q)) return;
          group |= bit_of(q);
          open |= bit_of(q);
        });
      }
      for_each_position(leaf, group, [&](Index p) { group_[p] = group; });
      left &= ~group;
    }
  }

  /// Finds one link for each pair of groups, one in each leaf, that has any.
  void link_groups(Index leaf, const Near& other, std::vector<std::pair<int, int>>& links) const {
    for (LeafMask left = other.reach; left != 0;) {
      const LeafMask group = group_[leaf * kLeafRows + std::countr_zero(left)] & left;
      left &= ~group;
      LeafMask unlinked = cores_[other.leaf];
      for (LeafMask rest = group; rest != 0 && unlinked != 0; rest &= rest - 1) {
        const Index p = leaf * kLeafRows + std::countr_zero(rest);
        for (LeafMask found = index_.neighbors(p, other) & unlinked; found != 0;) {
          const Index q = other.leaf * kLeafRows + std::countr_zero(found);
          if (related(p, q)) {
            links.emplace_back(p, q);
            unlinked &= ~group_[q];
          }
          found &= (found - 1) & unlinked;
        }
      }
    }
  }

  const RangeIndex& index_;
  const DensityRules& rules_;
  std::vector<LeafMask> cores_;  // By leaf.
  std::vector<LeafMask> group_;  // By position.
};

}  // namespace

DensityClusters cluster_by_density(const RangeIndex& index, Index min_samples,
                                   const DensityRules& rules) {
  require(min_samples > 0, "min_samples must be positive");
  DensityPasses passes(index, rules);
  passes.find_cores(min_samples);
  return passes.label(passes.link_cores());
}

DensityClusters dbscan(const ConstRef<double>& X, double eps, Index min_samples) {
  return cluster_by_density(RangeIndex(X, eps), min_samples, {});
}

}  // namespace fastsc
