#include <fastsc/cluster/kmeans.hpp>
#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <mutex>

#include "cluster/distance_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

using simd::kPanelPoints;

// Below this many operations an iteration, threads share out the starts instead of the rows.
constexpr Index kSmallIteration = Index{1} << 26;

/// The rows, packed for the distance kernels.
template <class T>
class Points {
 public:
  explicit Points(const ConstRef<T>& X)
      : rows(X), padded(round_up(X.rows(), kPanelPoints)), panels_(padded * X.cols()) {
    require(X.size() > 0, "k-means needs at least one row and one column");
    const Index d = X.cols();
    panels_.tail(kPanelPoints * d).setZero();
    for_each_tile(X.rows(), round_up(tile_size_for(d), kPanelPoints), [&](Tile tile) {
      for (Index i = tile.begin; i < tile.end; i += kPanelPoints) {
        const Index count = std::min(kPanelPoints, tile.end - i);
        Eigen::Map<Matrix<T>>(&panels_[i * d], d, kPanelPoints).leftCols(count) =
            X.middleRows(i, count).transpose();
      }
    });
    Eigen::RowVectorXd mean = Eigen::RowVectorXd::Zero(d);
    for (Index i = 0; i < X.rows(); ++i) mean += X.row(i).template cast<double>();
    Labels labels(padded);
    Vector<T> distances(padded);
    assign((mean / X.rows()).template cast<T>(), labels, distances);
    variance = total(distances.data()) / X.size();
    require(std::isfinite(variance), "the rows hold NaN, infinity or numbers too large to square");
  }

  void assign(const Matrix<T>& centres, Labels& labels, Vector<T>& distances) const {
    visit(centres, [&](auto kernels, const auto& job) {
      kernels.nearest(job, labels.data(), distances.data());
    });
  }
  void capped_distances(const Matrix<T>& centres, const Vector<T>& limit, Matrix<T>& out) const {
    visit(centres, [&](auto kernels, const auto& job) {
      kernels.capped_distances(job, limit.data(), out.data(), padded);
    });
  }
  /// The sum of one value for each row.
  double total(const T* values) const {
    return Eigen::Map<const Vector<T>>(values, rows.rows()).template cast<double>().sum();
  }

  const ConstRef<T>& rows;
  Index padded;
  double variance = 0;

 private:
  template <class Run>
  void visit(const Matrix<T>& centres, const Run& run) const {
    for_each_tile(padded, round_up(tile_size_for(centres.size() / 8), kPanelPoints),
                  [&](Tile tile) {
                    const simd::PointsAndCentres<T> job{panels_.data(), centres.data(), rows.cols(),
                                                        centres.rows(), tile.begin,     tile.end};
                    simd::dispatch([&](auto isa) { run(simd::DistanceKernels<isa, T>{}, job); });
                  });
  }

  Vector<T> panels_;
};

/// Greedy k-means++: of a few rows drawn by squared distance, take the one that helps most.
template <class T>
Matrix<T> spread_centres(const Points<T>& points, Index k, Random random) {
  const Index n = points.rows.rows();
  const Index trials = 2 + static_cast<Index>(std::log(k));
  Matrix<T> centres(k, points.rows.cols());
  Matrix<T> candidates = points.rows.row(random.below(n));
  Matrix<T> outcomes(trials, points.padded);
  Vector<T> distances = Vector<T>::Constant(points.padded, std::numeric_limits<T>::infinity());
  std::vector<double> cumulative(n);
  for (Index c = 0; c < k; ++c) {
    points.capped_distances(candidates, distances, outcomes);
    Index best = 0;
    outcomes.topLeftCorner(candidates.rows(), n).rowwise().sum().minCoeff(&best);
    centres.row(c) = candidates.row(best);
    distances = outcomes.row(best);

    double sum = 0;
    for (Index i = 0; i < n; ++i) cumulative[i] = sum += distances[i];
    candidates.resize(trials, centres.cols());
    for (Index t = 0; t < trials; ++t) {
      const Index drawn =
          std::ranges::upper_bound(cumulative, random.uniform() * sum) - cumulative.begin();
      candidates.row(t) = points.rows.row(std::min(drawn, n - 1));
    }
  }
  return centres;
}

template <class T>
KMeans<T> lloyd(const Points<T>& points, Matrix<T> centres, const KMeansOptions& options) {
  const auto& X = points.rows;
  const Index n = X.rows();
  const Index k = centres.rows();
  // Few rows change cluster after the first steps, so the sums are updated, not recomputed.
  Matrix<double> sums = Matrix<double>::Zero(k, X.cols());
  std::vector<Index> sizes(k);
  Labels members = Labels::Constant(n, -1);
  const auto move_row = [&](Index i, int to) {
    if (const int from = members[i]; from >= 0) {
      sums.row(from) -= X.row(i).template cast<double>();
      --sizes[from];
    }
    sums.row(to) += X.row(i).template cast<double>();
    ++sizes[to];
    members[i] = to;
  };

  Labels nearest(points.padded);
  Vector<T> distances(points.padded);
  Convergence convergence{.converged = false};
  points.assign(centres, nearest, distances);
  while (!convergence.converged && convergence.iterations < options.max_iter) {
    for (Index i = 0; i < n; ++i) {
      if (nearest[i] != members[i]) move_row(i, nearest[i]);
    }
    for (int c = 0; c < k; ++c) {
      while (sizes[c] == 0) {
        Index farthest = 0;
        if (distances.head(n).maxCoeff(&farthest) <= 0)
          break;  // Fewer distinct rows than clusters.
        distances[farthest] = 0;
        if (sizes[members[farthest]] > 1) move_row(farthest, c);
      }
    }
    const Matrix<T> previous = centres;
    for (Index c = 0; c < k; ++c) {
      if (sizes[c] > 0) centres.row(c) = (sums.row(c) / sizes[c]).template cast<T>();
    }
    points.assign(centres, nearest, distances);
    const double shift = (centres - previous).squaredNorm();
    convergence = {convergence.iterations + 1, shift > 0 ? shift / points.variance : 0,
                   shift <= options.tol * points.variance || nearest.head(n) == members};
  }
  return {nearest.head(n), std::move(centres), points.total(distances.data()), convergence};
}

}  // namespace

template <class T>
KMeans<T> kmeans(const ConstRef<T>& X, Index n_clusters, const KMeansOptions& options) {
  require(n_clusters >= 1 && n_clusters <= X.rows(),
          "n_clusters must be from 1 to the number of rows");
  require(options.n_init >= 1, "n_init must be at least 1");
  const Points<T> points(X);
  Stage stage("k-means", options.n_init);
  KMeans<T> best;
  Index best_start = -1;
  std::mutex mutex;
  const auto run = [&](Index start, int) {
    KMeans<T> result =
        lloyd(points, spread_centres(points, n_clusters, Random(options.seed, start)), options);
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
  return best;
}

template <class T>
KMeans<T> kmeans_from(const ConstRef<T>& X, const ConstRef<T>& centres,
                      const KMeansOptions& options) {
  require(centres.rows() >= 1 && centres.cols() == X.cols() && centres.allFinite(),
          "the starting centres must be finite and have the rows' columns");
  return lloyd<T>(Points<T>(X), centres, options);
}

#define FASTSC_INSTANTIATE(T)                                                 \
  template KMeans<T> kmeans(const ConstRef<T>&, Index, const KMeansOptions&); \
  template KMeans<T> kmeans_from(const ConstRef<T>&, const ConstRef<T>&, const KMeansOptions&);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
