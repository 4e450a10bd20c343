#include "projected/local_pca.hpp"

#include <array>
#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/decompositions.hpp>
#include <fastsc/linalg/products.hpp>
#include <utility>

#include "projected/pca_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

using Near = RangeIndex::Near;
using simd::kEigenBatch;

/// Up to here Jacobi's extra work, shared between lanes, costs less than a call to LAPACK.
constexpr Index kLargestBatchedOrder = 24;
/// An eigenvalue exactly at the cut is strong, whichever way it was rounded.
constexpr double kCutMargin = 1 - 1e-10;

/// Keeps the strong ones of `count` directions, given `variance(i)` and `component(i, j)`.
template <class Variance, class Component>
void keep_strong(const RangeIndex& index, Index position, Index count, double delta,
                 const Variance& variance, const Component& component, LocalBases& bases) {
  std::vector<double>& stored = bases.directions[position / kLeafRows];
  LocalBases::Place& place = bases.places[position];
  place.offset = std::ssize(stored);
  double largest = 0;
  for (Index i = 0; i < count; ++i) largest = std::max(largest, variance(i));
  for (Index i = 0; i < count && largest > 0; ++i) {
    if (variance(i) < delta * kCutMargin * largest) continue;
    stored.resize(stored.size() + index.stride());
    double* direction = stored.data() + place.offset + place.dimension++ * index.stride();
    for (Index j = 0; j < index.cols(); ++j) direction[j] = component(i, j);
  }
  if (place.dimension == index.cols()) stored.resize(place.offset);
}

/// For many columns: one decomposition a row, of the smaller of its two Gram matrices.
void analyze_singly(const RangeIndex& index, Index leaf, const std::vector<Near>& near,
                    double delta, LocalBases& bases) {
  using Point = Eigen::Map<const Eigen::RowVectorXd>;
  const Index d = index.cols();
  std::vector<Index> found;
  for_each_position(leaf, index.filled(leaf), [&](Index p) {
    checkpoint();
    found.clear();
    for (const Near& other : near) {
      for_each_position(other.leaf, index.neighbors(p, other),
                        [&](Index q) { found.push_back(q); });
    }
    Matrix<double> offsets(found.size(), d);
    for (Index r = 0; r < offsets.rows(); ++r) {
      offsets.row(r) = Point(index.point(found[r]), d) - Point(index.point(p), d);
    }
    if (offsets.isZero(0)) return;
    offsets.rowwise() -= offsets.colwise().mean().eval();
    const bool few = offsets.rows() < d;
    const auto pairs =
        symmetric_eigen<double>(few ? row_gram(Rows(offsets)) : column_gram(Rows(offsets)));
    const Index strong = (pairs.values.array() >= delta * kCutMargin * pairs.values[0]).count();
    Matrix<double> directions = pairs.vectors.leftCols(strong).transpose();
    if (few) directions = multiply<double>(directions, offsets).rowwise().normalized();
    keep_strong(
        index, p, strong, delta, [&](Index i) { return pairs.values[i]; },
        [&](Index i, Index j) { return directions(i, j); }, bases);
  });
}

/// Sums of offsets from an origin and of their outer products, over rows added a few at a time.
/// The origin is one of the rows, so nothing large cancels and copies of it add exact zeros.
class Moments {
 public:
  explicit Moments(const RangeIndex& index)
      : index_(index),
        stride_(index.stride()),
        offsets_(kChunk + kLeafRows, stride_),
        sum_(stride_),
        scatter_(stride_, stride_) {}

  void restart(Index origin) {
    origin_ = index_.point(origin);
    count_ = 0;
    sum_.setZero();
    scatter_.setZero();
  }

  void add_rows(Index leaf, LeafMask mask) {
    for_each_position(leaf, mask, [&](Index q) { rows_[n_rows_++] = static_cast<int>(q); });
    if (n_rows_ >= kChunk) flush_rows();
  }

  /// Adds a full leaf as its own scatter plus `kLeafRows` copies of its mean.
  void add_leaf(Index leaf, const Matrix<double>& means, const Matrix<double>& scatters) {
    leaves_[n_leaves_++] = static_cast<int>(leaf);
    if (n_leaves_ == kChunk) flush_leaves(means, scatters);
  }

  void flush_leaves(const Matrix<double>& means, const Matrix<double>& scatters) {
    if (n_leaves_ == 0) return;
    // Scaling by powers of two is exact, and gives each mean the weight of its rows.
    sum_ /= kLeafRows;
    scatter_ /= kLeafRows;
    accumulate(means.data(), leaves_.data(), n_leaves_);
    sum_ *= kLeafRows;
    scatter_ *= kLeafRows;
    simd::dispatch([&](auto isa) {
      for (Index l = 0; l < n_leaves_; ++l) {
        simd::PcaKernels<isa>::add(scatters.row(leaves_[l]).data(), scatter_.size(),
                                   scatter_.data());
      }
    });
    count_ += kLeafRows * std::exchange(n_leaves_, 0);
  }

  void flush_rows() {
    accumulate(index_.point(0), rows_.data(), n_rows_);
    count_ += std::exchange(n_rows_, 0);
  }

  /// Valid once flushed, like `scatter`.
  [[nodiscard]] double mean(Index j) const { return origin_[j] + sum_[j] / count_; }
  /// About the mean, for j <= i.
  [[nodiscard]] double scatter(Index i, Index j) const {
    return scatter_(i, j) - sum_[i] * (1.0 / count_) * sum_[j];
  }

 private:
  static constexpr Index kChunk = 96;

  void accumulate(const double* points, const int* which, Index count) {
    simd::dispatch([&](auto isa) {
      using Kernels = simd::PcaKernels<isa>;
      Kernels::gather_offsets(points, stride_, which, count, origin_, offsets_.data(), sum_.data());
      Kernels::add_scatter(offsets_.data(), count, stride_, scatter_.data());
    });
  }

  const RangeIndex& index_;
  Index stride_;
  const double* origin_ = nullptr;
  Index count_ = 0;
  Index n_rows_ = 0;
  Index n_leaves_ = 0;
  std::array<int, kChunk + kLeafRows> rows_{};
  std::array<int, kChunk> leaves_{};
  Matrix<double> offsets_;
  Vector<double> sum_;
  Matrix<double> scatter_;
};

/// For few columns: leaves wholly in range count by their moments, and eigenproblems share lanes.
class BatchedAnalysis {
 public:
  explicit BatchedAnalysis(const RangeIndex& index)
      : index_(index),
        means_(Matrix<double>::Zero(index.leaves(), index.stride())),
        scatters_(Matrix<double>::Zero(index.leaves(), index.stride() * index.stride())) {
    for_each_tile(index.leaves(), 64, [&](const Tile& tile) {
      Moments moments(index);
      for (Index leaf = tile.begin; leaf < tile.end; ++leaf) {
        moments.restart(leaf * kLeafRows);
        moments.add_rows(leaf, index.filled(leaf));
        moments.flush_rows();
        for (Index i = 0; i < index.cols(); ++i) {
          means_(leaf, i) = moments.mean(i);
          for (Index j = 0; j <= i; ++j) {
            scatters_(leaf, i * index.stride() + j) = moments.scatter(i, j);
          }
        }
      }
    });
  }

  void analyze(Index leaf, const std::vector<Near>& near, double delta, LocalBases& bases) const {
    const Index d = index_.cols();
    Moments moments(index_);
    Matrix<double> A = Matrix<double>::Zero(d * d, kEigenBatch);
    Matrix<double> vectors(d * d, kEigenBatch);
    std::vector<Index> batch;
    const auto solve = [&] {
      simd::dispatch(
          [&](auto isa) { simd::PcaKernels<isa>::diagonalize(A.data(), d, vectors.data()); });
      for (Index b = 0; b < std::ssize(batch); ++b) {
        keep_strong(
            index_, batch[b], d, delta, [&](Index i) { return A(i * d + i, b); },
            [&](Index i, Index j) { return vectors(i * d + j, b); }, bases);
      }
      batch.clear();
      A.setZero();
    };
    for_each_position(leaf, index_.filled(leaf), [&](Index p) {
      measure(p, near, moments);
      double trace = 0;
      for (Index i = 0; i < d; ++i) trace += moments.scatter(i, i);
      if (trace < std::numeric_limits<double>::min()) return;
      for (Index i = 0; i < d; ++i) {
        for (Index j = 0; j <= i; ++j) {
          A(i * d + j, std::ssize(batch)) = moments.scatter(i, j) * (1 / trace);
        }
      }
      batch.push_back(p);
      if (batch.size() == kEigenBatch) solve();
    });
    if (!batch.empty()) solve();
  }

 private:
  void measure(Index position, const std::vector<Near>& near, Moments& moments) const {
    moments.restart(position);
    for (const Near& other : near) {
      const LeafMask mask = index_.neighbors(position, other);
      if (mask == ~LeafMask{0}) {
        moments.add_leaf(other.leaf, means_, scatters_);
      } else {
        moments.add_rows(other.leaf, mask);
      }
    }
    moments.flush_leaves(means_, scatters_);
    moments.flush_rows();
  }

  const RangeIndex& index_;
  Matrix<double> means_;
  Matrix<double> scatters_;
};

}  // namespace

LocalBases local_pca(const RangeIndex& index, double delta) {
  LocalBases bases{std::vector<LocalBases::Place>(index.rows()),
                   std::vector<std::vector<double>>(index.leaves())};
  std::optional<BatchedAnalysis> batched;
  if (index.cols() <= kLargestBatchedOrder) batched.emplace(index);
  PerWorker<std::vector<Near>> lists;
  Stage stage("local PCA", index.leaves());
  parallel_for(index.leaves(), [&](Index leaf, int worker) {
    std::vector<Near>& near = lists.get(worker);
    index.find_near(leaf, index.filled(leaf), near);
    if (batched) {
      batched->analyze(leaf, near, delta, bases);
    } else {
      analyze_singly(index, leaf, near, delta, bases);
    }
    bases.directions[leaf].shrink_to_fit();
    stage.advance();
  });
  return bases;
}

}  // namespace fastsc
