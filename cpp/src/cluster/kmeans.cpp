#include <fastsc/cluster/kmeans.hpp>
#include <fastsc/core/random.hpp>
#include <mutex>
#include <utility>

#include "cluster/packed_points.hpp"

namespace fastsc {
namespace {

// Below this many operations an iteration, threads share out the starts instead of the rows.
constexpr Index kSmallIteration = Index{1} << 26;

/// The first position at which the running sum of `weights` passes `target`, which loses the
/// weights before it. If round-off keeps the sum short, the last position with any weight.
template <class Weights>
Index position_of(const Weights& weights, double& target) {
  Index last = 0;
  for (Index p = 0; p < weights.size(); target -= weights[p++]) {
    if (weights[p] > target) return p;
    if (weights[p] > 0) last = p;
  }
  target = std::numeric_limits<double>::infinity();
  return last;
}

/// Greedy k-means++: of a few rows drawn by squared distance, take the one that helps most.
template <class T>
Matrix<T> spread_centres(const PackedPoints<T>& points, Index k, Random random) {
  constexpr Index kBlockRows = PackedPoints<T>::kBlockRows;
  const Index trials = 2 + static_cast<Index>(std::log(k));
  Matrix<T> centres(k, points.cols());
  Matrix<T> candidates = points.row(random.below(points.rows()));
  Matrix<T> outcomes(trials, points.padded());
  Matrix<T> previous(trials, points.padded());
  Matrix<double> block_sums(trials, points.blocks());
  Index best = 0;
  outcomes.row(best).setConstant(std::numeric_limits<T>::infinity());
  for (Index c = 0; c < k; ++c) {
    previous.swap(outcomes);
    points.capped_distances(candidates, previous.row(best).data(), outcomes, block_sums);
    const double total = block_sums.topRows(candidates.rows()).rowwise().sum().minCoeff(&best);
    centres.row(c) = candidates.row(best);

    candidates.resize(trials, centres.cols());
    for (Index t = 0; t < trials; ++t) {
      double target = random.uniform() * total;
      const Index first = kBlockRows * position_of(block_sums.row(best), target);
      const Index size = std::min(kBlockRows, points.rows() - first);
      candidates.row(t) =
          points.row(first + position_of(outcomes.row(best).segment(first, size), target));
    }
  }
  return centres;
}

/// The clusters' means. Few rows change cluster after the first steps, so the sums are updated, not
/// recomputed. Each is of offsets from one row, so that copies of a row have it as their mean.
template <class T>
class Means {
 public:
  Means(const PackedPoints<T>& points, Index k)
      : points_(points),
        members_(Labels::Constant(points.rows(), -1)),
        anchors_(k, points.cols()),
        sums_(k, points.cols()),
        sizes_(k) {}

  /// Gives each row its label, and returns whether any had another.
  bool regroup(const Labels& labels) {
    moved_.clear();
    for (int i = 0; i < points_.rows(); ++i) {
      if (labels[i] != members_[i]) moved_.push_back(i);
    }
    // A task owns a range of clusters, so each sum is taken in the order of the rows.
    const Index k = std::ssize(sizes_);
    const bool worth_threads = std::ssize(moved_) > tile_size_for(points_.cols());
    for_each_tile(k, worth_threads ? ceil_div(k, thread_count()) : k, [&](const Tile& tile) {
      const auto owns = [&](int c) { return tile.begin <= c && c < tile.end; };
      for (const int i : moved_) {
        if (owns(members_[i])) remove(i, members_[i]);
        if (owns(labels[i])) add(i, labels[i]);
      }
    });
    for (const int i : moved_) members_[i] = labels[i];
    return !moved_.empty();
  }

  /// Each empty cluster takes the row of the largest distance that another can spare.
  void refill(Vector<T>& distances) {
    for (int c = 0; c < std::ssize(sizes_); ++c) {
      while (sizes_[c].rows == 0) {
        Index i = 0;
        if (distances.head(points_.rows()).maxCoeff(&i) <= 0) return;  // Too few distinct rows.
        distances[i] = 0;
        if (sizes_[members_[i]].rows == 1) continue;
        remove(i, std::exchange(members_[i], c));
        add(i, c);
      }
    }
  }

  /// Moves the centres to the means, and returns the sum of their squared shifts.
  double update(Matrix<T>& centres) const {
    double shift = 0;
    for (Index c = 0; c < centres.rows(); ++c) {
      if (sizes_[c].rows == 0) continue;
      const auto mean = (anchors_.row(c) + sums_.row(c) / sizes_[c].rows).template cast<T>();
      shift += (mean - centres.row(c)).squaredNorm();
      centres.row(c) = mean;
    }
    return shift;
  }

 private:
  struct alignas(64) Size {  // A cache line each, since threads count side by side.
    Index rows = 0;
  };

  void add(Index i, int c) {
    if (sizes_[c].rows++ == 0) {
      anchors_.row(c) = points_.row(i).template cast<double>();
      sums_.row(c).setZero();
    } else {
      accumulate(i, c, 1);
    }
  }
  void remove(Index i, int c) {
    --sizes_[c].rows;
    accumulate(i, c, -1);
  }
  /// A plain loop: the compiler vectorises its widening of floats, and Eigen does not.
  void accumulate(Index i, int c, double sign) {
    const auto row = points_.row(i);
    const double* anchor = anchors_.row(c).data();
    double* __restrict sum = sums_.row(c).data();
    for (Index j = 0; j < row.size(); ++j) sum[j] += sign * (row[j] - anchor[j]);
  }

  const PackedPoints<T>& points_;
  Labels members_;
  std::vector<int> moved_;
  Matrix<double> anchors_;
  Matrix<double> sums_;
  std::vector<Size> sizes_;
};

/// The result is in the units of `points`.
template <class T>
KMeans<T> lloyd(const PackedPoints<T>& points, Matrix<T> centres, double variance,
                const KMeansOptions& options) {
  Means<T> means(points, centres.rows());
  Labels nearest(points.padded());
  Vector<T> distances(points.padded());
  Convergence convergence{.converged = false};
  points.assign(centres, nearest, distances);
  if (options.max_iter > 0) means.regroup(nearest);
  while (!convergence.converged && convergence.iterations < options.max_iter) {
    means.refill(distances);
    const double shift = means.update(centres);
    points.assign(centres, nearest, distances);
    convergence = {convergence.iterations + 1, shift > 0 ? shift / variance : 0,
                   shift <= options.tol * variance || !means.regroup(nearest)};
  }
  return {nearest.head(points.rows()), std::move(centres), points.total(distances), convergence};
}

template <class T>
KMeans<T> unscaled(KMeans<T> result, T scale) {
  result.centres /= scale;
  result.inertia = result.inertia / scale / scale;
  return result;
}

}  // namespace

template <class T>
KMeans<T> kmeans(const ConstRef<T>& X, Index n_clusters, const KMeansOptions& options) {
  require(n_clusters >= 1 && n_clusters <= X.rows(),
          "n_clusters must be from 1 to the number of rows");
  require(options.n_init >= 1, "n_init must be at least 1");
  const PackedPoints<T> points(X);
  const double variance = points.variance();
  Stage stage("k-means", options.n_init);
  KMeans<T> best;
  Index best_start = -1;
  std::mutex mutex;
  const auto run = [&](Index start, int) {
    KMeans<T> result = lloyd(
        points, spread_centres(points, n_clusters, Random(options.seed, start)), variance, options);
    stage.advance();
    const std::scoped_lock lock(mutex);
    if (best_start < 0 || std::pair(result.inertia, start) < std::pair(best.inertia, best_start)) {
      best = std::move(result);
      best_start = start;
    }
  };
  if (X.size() * n_clusters < kSmallIteration) {
    parallel_for(options.n_init, run);
  } else {
    for (Index start = 0; start < options.n_init; ++start) run(start, 0);
  }
  return unscaled(std::move(best), points.scale());
}

template <class T>
KMeans<T> kmeans_from(const ConstRef<T>& X, const ConstRef<T>& centres,
                      const KMeansOptions& options) {
  require(centres.size() > 0 && centres.cols() == X.cols() && centres.allFinite(),
          "the starting centres must be finite and have the rows' columns");
  const PackedPoints<T> points(X, centres.cwiseAbs().maxCoeff());
  const double variance = options.max_iter > 0 ? points.variance() : 0;
  return unscaled(lloyd<T>(points, points.scale() * centres, variance, options), points.scale());
}

#define FASTSC_INSTANTIATE(T)                                                 \
  template KMeans<T> kmeans(const ConstRef<T>&, Index, const KMeansOptions&); \
  template KMeans<T> kmeans_from(const ConstRef<T>&, const ConstRef<T>&, const KMeansOptions&);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
