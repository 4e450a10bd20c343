#pragma once

#include <fastsc/core/parallel.hpp>
#include <fastsc/core/types.hpp>

#include "cluster/distance_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {

/// Rows packed for the distance kernels. They are multiplied by a power of two, which is exact and
/// keeps their squares in range. Centres and distances are in those units.
template <class T>
class PackedPoints {
 public:
  /// Distances are summed in blocks of this many rows, in an order that ignores the threads.
  static constexpr Index kBlockRows = 256;

  /// `reach` is the magnitude of any given centres, which must stay in range as well.
  explicit PackedPoints(const ConstRef<T>& X, T reach = 0)
      : X_(X), padded_(round_up(X.rows(), simd::kPanelPoints)), panels_(padded_ * X.cols()) {
    require(X.size() > 0, "k-means needs at least one row and one column");
    scale_ = scale_for(std::max(reach, largest_magnitude()));
    const Index d = cols();
    panels_.tail(simd::kPanelPoints * d).setZero();
    for_each_tile(rows(), tile_rows(d), [&](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; i += simd::kPanelPoints) {
        const Index count = std::min(simd::kPanelPoints, tile.end - i);
        Eigen::Map<Matrix<T>>(&panels_[i * d], d, simd::kPanelPoints).leftCols(count) =
            scale_ * X.middleRows(i, count).transpose();
      }
    });
  }

  [[nodiscard]] Index rows() const { return X_.rows(); }
  [[nodiscard]] Index cols() const { return X_.cols(); }
  /// The length of a vector that a kernel fills.
  [[nodiscard]] Index padded() const { return padded_; }
  [[nodiscard]] Index blocks() const { return ceil_div(rows(), kBlockRows); }
  [[nodiscard]] T scale() const { return scale_; }
  [[nodiscard]] auto row(Index i) const { return scale_ * X_.row(i); }

  void assign(const Matrix<T>& centres, Labels& labels, Vector<T>& distances) const {
    visit(centres, [&](auto kernels, const auto& job) {
      kernels.nearest(job, labels.data(), distances.data());
    });
  }

  /// Row c of `out` gets the distances to centre c, at most `limit`, and of `sums` their blocks'.
  void capped_distances(const Matrix<T>& centres, const T* limit, Matrix<T>& out,
                        Matrix<double>& sums) const {
    visit(centres, [&](auto kernels, const auto& job) {
      kernels.capped_distances(job, limit, out.data(), padded_);
      for (Index c = 0; c < centres.rows(); ++c) {
        for (Index i = job.begin; i < job.end; i += kBlockRows) {
          sums(c, i / kBlockRows) = out.row(c).segment(i, std::min(kBlockRows, rows() - i)).sum();
        }
      }
    });
  }

  [[nodiscard]] double total(const Vector<T>& distances) const {
    return distances.head(rows()).template cast<double>().sum();
  }

  /// The mean variance of the columns.
  [[nodiscard]] double variance() const {
    const Index tile_size = tile_rows(cols());
    Matrix<double> sums = Matrix<double>::Zero(ceil_div(rows(), tile_size), cols());
    for_each_tile(rows(), tile_size, [&](const Tile& tile) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        sums.row(tile.index) += row(i).template cast<double>();
      }
    });
    Labels labels(padded_);
    Vector<T> distances(padded_);
    assign((sums.colwise().sum() / rows()).template cast<T>(), labels, distances);
    return total(distances) / X_.size();
  }

 private:
  static Index tile_rows(Index operations) {
    return round_up(tile_size_for(operations), kBlockRows);
  }

  /// Puts `largest` as high as sums of many squares allow, so that the least underflows.
  static T scale_for(T largest) {
    constexpr int kMaxExponent = std::numeric_limits<T>::max_exponent - 2;
    if (largest == 0) return 1;
    return std::ldexp(T{1}, std::min(kMaxExponent, kMaxExponent / 3 - std::ilogb(largest)));
  }

  [[nodiscard]] T largest_magnitude() const {
    std::vector<T> largest(thread_count());
    for_each_tile(rows(), tile_rows(cols()), [&](const Tile& tile) {
      const auto part = X_.middleRows(tile.begin, tile.size());
      const T most = part.cwiseAbs().template maxCoeff<Eigen::PropagateNaN>();
      require(std::isfinite(most), "the rows hold NaN or infinity");
      largest[tile.worker] = std::max(largest[tile.worker], most);
    });
    return std::ranges::max(largest);
  }

  template <class Run>
  void visit(const Matrix<T>& centres, const Run& run) const {
    for_each_tile(padded_, tile_rows(centres.size() / 8), [&](const Tile& tile) {
      const simd::PointsAndCentres<T> job{panels_.data(), centres.data(), cols(),
                                          centres.rows(), tile.begin,     tile.end};
      simd::dispatch([&](auto isa) { run(simd::DistanceKernels<isa, T>{}, job); });
    });
  }

  const ConstRef<T>& X_;
  Index padded_;
  T scale_ = 1;
  Vector<T> panels_;
};

}  // namespace fastsc
