#pragma once

#include <fastsc/projected/grid.hpp>
#include <limits>
#include <optional>

namespace fastsc {

struct CliqueOptions {
  int n_intervals = 10;
  /// A unit is dense if it holds this share of the rows. Left empty, the threshold is the one whose
  /// main clusters compress the rows best, and a search that would explode stops at a lower level.
  std::optional<double> density_threshold = {};
  bool prune = false;  ///< Drop subspaces of low coverage, by minimum description length.
  Index max_dimension = std::numeric_limits<int>::max();
  Index max_units = 1'000'000;  ///< A search with more dense units throws.
};

/// A connected set of dense units in one subspace. `rows_in_cells` gives its members.
struct GridCluster {
  std::vector<int> dimensions;
  std::vector<Bin> cells;  ///< One bin per dimension for each unit.
  Index size = 0;
  bool maximal = true;  ///< No cluster of more dimensions projects into it.
};

struct CliqueResult {
  Grid grid;
  /// The main clusters, then the other maximal ones, then the rest; each by most axes, then rows.
  std::vector<GridCluster> clusters;
  /// Main clusters are far denser than chance, and hold mostly rows that no better one holds.
  Index n_main = 0;
  Labels labels;  ///< Each row's first main cluster, or -1.
  double density_threshold = 0;
  bool truncated = false;  ///< An automatic search stopped short of the deepest level.
};

/// Finds the clusters of dense grid cells in every axis-parallel subspace (Agrawal et al., 1998).
template <class T>
CliqueResult clique(const ConstRef<T>& X, const CliqueOptions& options = {});

/// How many of the falling `coverages` CLIQUE's pruning keeps.
Index mdl_cut(std::span<const Index> coverages);

}  // namespace fastsc
