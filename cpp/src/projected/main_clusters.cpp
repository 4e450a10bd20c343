#include "projected/main_clusters.hpp"

#include <bit>
#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <numeric>
#include <tuple>

#include "projected/count_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

constexpr double kRegionWeight = 0.25;    // Of two like labellings, prefers the fuller description.
constexpr Index kMostLooseClusters = 32;  // They are many and large, and few can matter.
constexpr Index kRowsToCountCopies = 4096;
constexpr double kDistinctRowsPerCopy = 20;

struct Choice {
  std::vector<int> clusters;
  double gain;
  RowSet free;  ///< The rows in none of them.
  Index n_free;
};

template <class Key>
std::vector<int> ordered(std::vector<int> clusters, const Key& key) {
  std::vector<std::pair<double, int>> keyed;
  keyed.reserve(clusters.size());
  for (const int c : clusters) keyed.emplace_back(-key(c), c);
  std::ranges::sort(keyed);
  std::ranges::transform(keyed, clusters.begin(), &std::pair<double, int>::second);
  return clusters;
}

class Chooser {
 public:
  explicit Chooser(const Candidates& candidates)
      : candidates_(candidates), words_(ceil_div(candidates.n_rows, 64)) {}

  /// Taking the largest gain first can merge clusters that touch in some subspace, and taking the
  /// densest first can keep a fragment in place of the whole. So both are tried.
  Choice choose() {
    const Index n = candidates_.n_rows;
    const auto by_gain = [&](int c) { return gain(c, outline(c).size, n); };
    const auto by_density = [&](int c) {
      const auto size = static_cast<double>(outline(c).size);
      return std::log(size) - outline(c).log_volume - description(c) / size;
    };
    std::vector<int> tight;
    std::vector<int> loose;
    for (int c = 0; c < std::ssize(candidates_.outlines); ++c) {
      if (by_gain(c) > 0) (outline(c).tight ? tight : loose).push_back(c);
    }
    const Choice none{{}, 0, RowSet(words_, ~std::uint64_t{0}), n};
    const Choice largest = extend(none, ordered(tight, by_gain));
    const Choice densest =
        extend(none, ordered(extend(none, ordered(tight, by_density)).clusters, by_gain));
    // A loose description is better than none, for rows that no tight cluster holds.
    loose = ordered(loose, by_gain);
    loose.resize(std::min(std::ssize(loose), kMostLooseClusters));
    return extend(densest.gain > largest.gain ? densest : largest, loose);
  }

  const RowSet& rows_of(int c) {
    rows_.assign(words_, 0);
    candidates_.mark_rows(c, rows_);
    return rows_;
  }

 private:
  [[nodiscard]] const ClusterOutline& outline(int c) const { return candidates_.outlines[c]; }
  [[nodiscard]] double description(int c) const {
    return candidates_.copies * outline(c).description;
  }

  /// The log-likelihood ratio of `inside` of `rows` lying in the cluster, less its description.
  [[nodiscard]] double gain(int c, Index inside, Index rows) const {
    const double share = static_cast<double>(inside) / static_cast<double>(rows);
    const double volume = std::exp(outline(c).log_volume);
    if (inside == 0 || share < kLeastContrast * volume) return 0;
    double nats = static_cast<double>(inside) * (std::log(share) - outline(c).log_volume);
    if (inside < rows) {
      nats += static_cast<double>(rows - inside) * (std::log1p(-share) - std::log1p(-volume));
    }
    return nats - description(c);
  }

  Choice extend(Choice choice, const std::vector<int>& queue) {
    for (const int c : queue) {
      if (2 * choice.n_free <= outline(c).size) continue;
      checkpoint();
      const RowSet& rows = rows_of(c);
      const Index inside = simd::dispatch([&](auto isa) {
        return simd::CountKernels<isa>::count_common(rows.data(), choice.free.data(), words_);
      });
      const double nats = gain(c, inside, choice.n_free);
      if (2 * inside <= outline(c).size || nats <= 0) continue;
      for (Index w = 0; w < words_; ++w) choice.free[w] &= ~rows[w];
      choice.n_free -= inside;
      choice.clusters.push_back(c);
      choice.gain += nats;
    }
    return choice;
  }

  const Candidates& candidates_;
  Index words_;
  RowSet rows_;
};

}  // namespace

Ranking rank_clusters(const Candidates& candidates) {
  const std::vector<ClusterOutline>& outlines = candidates.outlines;
  Chooser chooser(candidates);
  std::vector<bool> is_main(outlines.size());
  const Choice choice = chooser.choose();
  for (const int c : choice.clusters) is_main[c] = true;

  Ranking ranking{std::vector<int>(outlines.size()), std::ssize(choice.clusters),
                  Labels::Constant(candidates.n_rows, -1), choice.gain};
  std::iota(ranking.order.begin(), ranking.order.end(), 0);
  std::ranges::stable_sort(ranking.order, std::greater(), [&](int c) {
    const int group = is_main[c] ? 2 : int{outlines[c].maximal};
    return std::tuple(group, outlines[c].dimension, outlines[c].size);
  });
  for (int label = static_cast<int>(ranking.n_main) - 1; label >= 0; --label) {
    const RowSet& rows = chooser.rows_of(ranking.order[label]);
    for (Index w = 0; w < std::ssize(rows); ++w) {
      for (std::uint64_t word = rows[w]; word != 0; word &= word - 1) {
        ranking.labels[64 * w + std::countr_zero(word)] = label;
      }
    }
  }
  return ranking;
}

double merit(const Ranking& ranking, const Matrix<Bin>& bins, int n_intervals, double copies) {
  const Labels& labels = ranking.labels;
  const Index d = bins.cols();
  std::vector<std::vector<int>> groups(labels.maxCoeff() + 2);
  for (int i = 0; i < labels.size(); ++i) groups[labels[i] + 1].push_back(i);
  double nats = kRegionWeight * ranking.gain;
  for (const std::vector<int>& rows : groups) {
    const auto size = static_cast<double>(rows.size());
    if (rows.empty()) continue;
    nats += size * std::log(size / static_cast<double>(labels.size()));
    if (&rows == groups.data()) continue;  // Noise stays uniform.
    for (Index j = 0; j < d; ++j) {
      if (bins(0, j) == kMaxIntervals) continue;
      std::vector<int> counts(n_intervals);
      for (const int i : rows) ++counts[bins(i, j)];
      double saved = -copies * std::log(d);
      for (const int count : counts) {
        if (count == 0) continue;
        saved += count * std::log(count / size * n_intervals) - copies * std::log(size) / 2;
      }
      nats += std::max(0.0, saved);
    }
  }
  return nats;
}

template <class T>
double copies_per_row(const ConstRef<T>& X) {
  // Sampling by a row's hash keeps all of its copies or none.
  const std::uint64_t one_in = std::bit_ceil<std::uint64_t>(ceil_div(X.rows(), kRowsToCountCopies));
  std::vector<std::vector<std::uint64_t>> parts(thread_count());
  for_each_tile(X.rows(), tile_size_for(X.cols()), [&](const Tile& tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      std::uint64_t hash = 0;
      for (const double value : X.row(i)) {
        hash = std::rotl(hash, 23) * 5 + std::bit_cast<std::uint64_t>(value);
      }
      hash = Random::mix(hash);
      if ((hash & (one_in - 1)) == 0) parts[tile.worker].push_back(hash);
    }
  });
  std::vector<std::uint64_t> hashes;
  for (const auto& part : parts) hashes.insert(hashes.end(), part.begin(), part.end());
  std::ranges::sort(hashes);
  const auto sampled = static_cast<double>(hashes.size());
  const double distinct = sampled - static_cast<double>(std::ranges::unique(hashes).size());
  const double most = distinct * static_cast<double>(one_in) / kDistinctRowsPerCopy;
  return most <= 1 ? 1 : std::min(sampled / distinct, most);
}

template double copies_per_row(const ConstRef<float>&);
template double copies_per_row(const ConstRef<double>&);

}  // namespace fastsc
