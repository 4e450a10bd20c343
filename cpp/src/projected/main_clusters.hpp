#pragma once

#include <fastsc/projected/grid.hpp>
#include <functional>

namespace fastsc {

/// Any uneven background is significant in enough rows; a cluster is also this much denser.
constexpr double kLeastContrast = 1.5;

/// 64 rows in each word.
using RowSet = std::vector<std::uint64_t>;

/// What a bottom-up search knows of one of its many overlapping clusters.
struct ClusterOutline {
  Index dimension;
  Index size;
  double log_volume;   ///< Of its region, as a share of its subspace.
  double description;  ///< Nats needed to name that region.
  bool maximal;
  bool tight = true;  ///< False if it is known to merely pass through one of its axes.
};

struct Candidates {
  std::vector<ClusterOutline> outlines;
  Index n_rows;
  double copies;  ///< As `copies_per_row` gives it.
  /// Writes a cluster's rows into a set that is empty.
  std::function<void(int, RowSet&)> mark_rows;
};

struct Ranking {
  /// Main clusters, other maximal ones, the rest; each by most dimensions, then most rows.
  std::vector<int> order;
  Index n_main = 0;
  Labels labels;    ///< Each row's first main cluster, or -1.
  double gain = 0;  ///< Nats saved, against uniform rows, by stating their regions.
};

/// Picks the main clusters. One is taken if most of its rows are in none taken before, and those
/// are dense enough to pay for its description.
Ranking rank_clusters(const Candidates& candidates);

/// The merit by which a threshold or radius is chosen. It is mostly the nats saved by coding each
/// main cluster's columns with their histograms, which compares searches of any depth fairly.
double merit(const Ranking& ranking, const Matrix<Bin>& bins, int n_intervals, double copies);

/// How many rows count as one observation. Copies make chance coincidences look significant, but
/// where few distinct rows exist, their repeats are the evidence.
template <class T>
double copies_per_row(const ConstRef<T>& X);

}  // namespace fastsc
