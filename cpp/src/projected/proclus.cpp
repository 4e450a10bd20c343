#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <fastsc/projected/proclus.hpp>
#include <map>
#include <numeric>

#include "core/vector_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

// The paper's constants.
constexpr Index kSampledPerCluster = 30;
constexpr Index kCandidatesPerCluster = 10;
constexpr double kLeastShare = 0.1;
constexpr int kMaxFailures = 10;

constexpr Index kLocalitiesPerCluster = 16;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Medoids, each with a list of its axes.
class Medoids {
 public:
  Medoids(Matrix<double> points, const ConstRef<bool>& axes)
      : points_(std::move(points)), axes_(axes.rows()) {
    for (Index c = 0; c < axes.rows(); ++c) {
      for (int j = 0; j < axes.cols(); ++j) {
        if (axes(c, j)) axes_[c].push_back(j);
      }
      require(!axes_[c].empty(), "each medoid needs an axis");
    }
  }

  [[nodiscard]] double distance(Index c, const double* row) const {
    double sum = 0;
    for (const int j : axes_[c]) sum += std::abs(row[j] - points_(c, j));
    return sum / static_cast<double>(axes_[c].size());
  }

  /// The distance from each medoid to the nearest other, on the axes of the first.
  [[nodiscard]] Vector<double> reaches() const {
    Vector<double> reach = Vector<double>::Constant(points_.rows(), kInfinity);
    for (Index c = 0; c < points_.rows(); ++c) {
      for (Index other = 0; other < points_.rows(); ++other) {
        if (other != c) reach[c] = std::min(reach[c], distance(c, points_.row(other).data()));
      }
    }
    return reach;
  }

  [[nodiscard]] Labels assign(const ConstRef<double>& X, const Vector<double>& reach) const {
    Labels labels(X.rows());
    for_each_tile(X.rows(), tile_size_for(points_.size()), [&](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        double least = kInfinity;
        int nearest = 0;
        bool reached = false;
        for (int c = 0; c < points_.rows(); ++c) {
          const double gap = distance(c, X.row(i).data());
          reached |= gap <= reach[c];
          nearest = gap < least ? c : nearest;
          least = std::min(least, gap);
        }
        labels[i] = reached ? nearest : -1;
      }
    });
    return labels;
  }

 private:
  Matrix<double> points_;
  std::vector<std::vector<int>> axes_;
};

/// One hill climb over sets of medoids.
class Climb {
 public:
  Climb(const ConstRef<double>& X, const std::vector<int>& columns, const ProclusOptions& options,
        Index start)
      : X_(X), columns_(columns), options_(options), random_(options.seed, start) {}

  ProclusResult run() {
    const Index k = options_.n_clusters;
    std::vector<int> pool = spread_candidates();
    shuffle_front(pool, k);
    ProclusResult best = try_medoids(Eigen::Map<Labels>(pool.data(), k));
    for (int failures = 0; failures < kMaxFailures && std::ssize(pool) > k;) {
      checkpoint();
      const Vector<double> sizes = count(best.labels);
      const double too_few = std::max(sizes.minCoeff(), kLeastShare * sizes.mean());
      Labels medoids = best.medoids;
      for (Index c = 0; c < k; ++c) {
        if (sizes[c] > too_few) continue;
        int replacement = medoids[c];
        while ((medoids.array() == replacement).any()) {
          replacement = pool[random_.below(std::ssize(pool))];
        }
        medoids[c] = replacement;
      }
      ProclusResult trial = try_medoids(medoids);
      failures = trial.cost < best.cost ? 0 : failures + 1;
      if (failures == 0) best = std::move(trial);
    }
    return evaluate(best.medoids, choose_axes(mean_gaps(
                                      best.labels, X_(best.medoids, Eigen::placeholders::all))));
  }

 private:
  void shuffle_front(std::vector<int>& rows, Index count) {
    for (Index p = 0; p < count; ++p) {
      std::swap(rows[p], rows[p + random_.below(std::ssize(rows) - p)]);
    }
  }

  [[nodiscard]] double distance(Index a, Index b) const {
    const int row = static_cast<int>(a);
    double sum = 0;
    simd::dispatch([&](auto isa) {
      simd::VectorKernels<isa, double>::l1_distance(
          {X_.data(), X_.outerStride(), X_.cols(), &row, 1}, X_.row(b).data(), &sum);
    });
    return sum;
  }

  /// Farthest-first among a random sample.
  std::vector<int> spread_candidates() {
    std::vector<int> rows(X_.rows());
    std::iota(rows.begin(), rows.end(), 0);
    const Index sampled = std::min(X_.rows(), kSampledPerCluster * options_.n_clusters);
    shuffle_front(rows, sampled);
    Vector<double> gaps = Vector<double>::Constant(sampled, kInfinity);
    std::vector<int> pool(std::min(sampled, kCandidatesPerCluster * options_.n_clusters));
    for (int& candidate : pool) {
      checkpoint();
      Index farthest = 0;
      gaps.maxCoeff(&farthest);
      candidate = rows[farthest];
      for (Index p = 0; p < sampled; ++p) gaps[p] = std::min(gaps[p], distance(rows[p], candidate));
      gaps[farthest] = -1;
    }
    return pool;
  }

  [[nodiscard]] Vector<double> count(const Labels& labels) const {
    Vector<double> sizes = Vector<double>::Zero(options_.n_clusters);
    for (const int label : labels) ++sizes[label];
    return sizes;
  }

  /// For each cluster, the mean of `term(row, cluster)` over its rows.
  template <class Term>
  [[nodiscard]] Matrix<double> cluster_means(const Labels& labels, const Term& term) const {
    Matrix<double> sums = Matrix<double>::Zero(options_.n_clusters, X_.cols());
    for (Index i = 0; i < X_.rows(); ++i) sums.row(labels[i]) += term(i, labels[i]);
    return sums.array().colwise() / count(labels).array().max(1);
  }

  [[nodiscard]] Matrix<double> mean_gaps(const Labels& labels, const Matrix<double>& points) const {
    return cluster_means(labels,
                         [&](Index i, int c) { return (X_.row(i) - points.row(c)).cwiseAbs(); });
  }

  /// The summed gap on each axis between a medoid and the rows nearer to it than any other medoid.
  /// A trial replaces few medoids, so most of these sums are known from an earlier one.
  const Eigen::RowVectorXd& locality_gaps(int medoid, double radius) {
    const auto [known, is_new] = localities_.try_emplace({medoid, radius});
    Eigen::RowVectorXd& sum = known->second;
    if (!is_new) return sum;
    sum.setZero(X_.cols());
    for (Index i = 0; i < X_.rows(); ++i) {
      if (distance(i, medoid) <= radius) sum += (X_.row(i) - X_.row(medoid)).cwiseAbs();
    }
    return sum;
  }

  /// Each cluster's two tightest axes, then the tightest left, by z-score within the cluster.
  [[nodiscard]] Matrix<bool> choose_axes(const Matrix<double>& gaps) const {
    const Index k = options_.n_clusters;
    const Index usable = std::ssize(columns_);
    Matrix<bool> axes = Matrix<bool>::Zero(k, X_.cols());
    std::vector<std::pair<double, Index>> ranked;
    for (Index c = 0; c < k; ++c) {
      Eigen::RowVectorXd z = gaps(c, columns_);
      z.array() -= z.mean();
      z.stableNormalize();
      for (Index a = 0; a < usable; ++a) ranked.emplace_back(z[a], c * X_.cols() + columns_[a]);
      const auto own = ranked.end() - usable;
      const Index assured = std::min<Index>(2, usable);
      std::partial_sort(own, own + assured, ranked.end());
      for (Index a = 0; a < assured; ++a) own[a].first = -kInfinity;
    }
    const Index chosen = std::lround(std::min<double>(options_.avg_dims, usable) * k);
    std::partial_sort(ranked.begin(), ranked.begin() + chosen, ranked.end());
    for (Index p = 0; p < chosen; ++p) axes.data()[ranked[p].second] = true;
    return axes;
  }

  [[nodiscard]] ProclusResult try_medoids(const Labels& medoids) {
    const Index k = medoids.size();
    if (std::ssize(localities_) > kLocalitiesPerCluster * k) localities_.clear();
    Vector<double> radii = Vector<double>::Constant(k, kInfinity);
    for (Index c = 0; c < k; ++c) {
      for (Index other = 0; other < c; ++other) {
        const double gap = distance(medoids[other], medoids[c]);
        radii[c] = std::min(radii[c], gap);
        radii[other] = std::min(radii[other], gap);
      }
    }
    Matrix<double> gaps(k, X_.cols());
    for (Index c = 0; c < k; ++c) gaps.row(c) = locality_gaps(medoids[c], radii[c]);
    return evaluate(medoids, choose_axes(gaps));
  }

  [[nodiscard]] ProclusResult evaluate(const Labels& medoids, Matrix<bool> axes) const {
    Labels labels = Medoids(X_(medoids, Eigen::placeholders::all), axes)
                        .assign(X_, Vector<double>::Constant(medoids.size(), kInfinity));
    const Medoids centroids(cluster_means(labels, [&](Index i, int) { return X_.row(i); }), axes);
    double cost = 0;
    for (Index i = 0; i < X_.rows(); ++i) cost += centroids.distance(labels[i], X_.row(i).data());
    return {std::move(labels), medoids, std::move(axes), cost / static_cast<double>(X_.rows())};
  }

  const ConstRef<double>& X_;
  const std::vector<int>& columns_;
  const ProclusOptions& options_;
  Random random_;
  std::map<std::pair<int, double>, Eigen::RowVectorXd> localities_;
};

}  // namespace

Labels assign_to_medoids(const ConstRef<double>& X, const ConstRef<double>& medoids,
                         const ConstRef<bool>& axes) {
  require(medoids.cols() == X.cols() && axes.cols() == X.cols() && axes.rows() == medoids.rows(),
          "the rows, the medoids and their axes must agree in shape");
  const Medoids model(medoids, axes);
  return model.assign(X, model.reaches());
}

ProclusResult proclus(const ConstRef<double>& X, const ProclusOptions& options) {
  require(X.size() > 0 && X.allFinite(), "X must hold finite numbers, and at least one");
  require(options.n_clusters > 0 && options.n_clusters <= X.rows(),
          "n_clusters must be from 1 to the number of rows");
  require(options.avg_dims >= 2 && options.n_init > 0, "PROCLUS needs avg_dims >= 2, n_init >= 1");
  std::vector<int> columns;
  for (int j = 0; j < X.cols(); ++j) {
    if ((X.col(j).array() != X(0, j)).any()) columns.push_back(j);
  }
  if (columns.empty()) columns.push_back(0);

  std::vector<ProclusResult> results(options.n_init);
  Stage stage("PROCLUS", options.n_init);
  parallel_for(options.n_init, [&](Index start, int) {
    results[start] = Climb(X, columns, options, start).run();
    results[start].labels.resize(0);
    stage.advance();
  });
  ProclusResult best = *std::ranges::min_element(results, {}, &ProclusResult::cost);
  best.labels = assign_to_medoids(X, X(best.medoids, Eigen::placeholders::all), best.axes);
  return best;
}

}  // namespace fastsc
