#include <bit>
#include <fastsc/core/parallel.hpp>
#include <fastsc/optimize/prox.hpp>
#include <utility>

#include "optimize/row_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

// An operator without a closed form costs several powers an entry, so for large float matrices it
// is interpolated. The leading bits of a float number its segment: 16 an octave, from 2^-32 to 2^8.
constexpr Index kMinTabulatedEntries = 20000;
constexpr unsigned kSegmentShift = 19;
constexpr std::uint32_t kSegmentFloats = 1U << kSegmentShift;
constexpr std::uint32_t kFirstSegment = std::bit_cast<std::uint32_t>(0x1p-32F) >> kSegmentShift;
constexpr std::uint32_t kSegments = 40 * 16;
constexpr double kInterpolationError = 2e-5;

template <class T>
auto as_vector(std::span<T> row) {
  return Eigen::Map<Vector<T>>(row.data(), std::ssize(row));
}

/// Michelot's method: raise the level until it cuts off no further entry.
template <class T>
void project_on_simplex(std::span<T> row) {
  double level = as_vector(row).maxCoeff();
  require(std::isfinite(level), "a row on the simplex needs a finite entry that is not forbidden");
  const T top = static_cast<T>(level);
  level = -1;
  for (Index previous = std::ssize(row) + 1;;) {
    double sum = 0;
    Index count = 0;
    for (const T value : row) {
      if (value - top > level) sum += value - top, ++count;
    }
    if (count >= previous) break;
    previous = count;
    level = (sum - 1) / static_cast<double>(count);
  }
  as_vector(row) = (as_vector(row).array() - top - static_cast<T>(level)).max(0);
}

}  // namespace

template <class T>
Prox<T>::Prox(const Penalty<T>& penalty, double step, Index rows, Index cols)
    : penalty_(penalty), t_(step * penalty.weight) {
  const Lift lift = penalty.lift;
  const Matrix<T>& weights = penalty.weights;
  const Index parts = lift == Lift::rows      ? rows
                      : lift == Lift::columns ? cols
                                              : std::min(rows, cols);
  require(t_ >= 0, "a penalty's weight and step must not be negative");
  require(weights.size() == 0 ||
              (lift == Lift::entries ? weights.rows() == rows && weights.cols() == cols
                                     : weights.size() == parts),
          "a penalty needs one weight for each entry, row, column or singular value");
  require(penalty.forbidden.size() == 0 ||
              (penalty.forbidden.rows() == rows && penalty.forbidden.cols() == cols),
          "the mask of forbidden entries must have the matrix's shape");
  require(
      lift != Lift::singular_values || (!penalty.zero_diagonal && penalty.forbidden.size() == 0),
      "a penalty on singular values cannot hold entries at zero: add one on entries that does");
  if (std::is_same_v<T, float> && lift == Lift::entries && !penalty.shrinker.has_closed_form() &&
      weights.size() == 0 && rows * cols >= kMinTabulatedEntries) {
    tabulate();
  }
}

template <class T>
void Prox<T>::tabulate() {
  table_.resize(kSegments);
  const auto knot = [](Index k) -> double {
    return std::bit_cast<float>(static_cast<std::uint32_t>(kFirstSegment + k) << kSegmentShift);
  };
  for_each_tile(kSegments, kSegments / 8, [&](Tile tile) {
    double right = penalty_.shrinker(knot(tile.begin), t_);
    for (Index k = tile.begin; k < tile.end; ++k) {
      const double left = std::exchange(right, penalty_.shrinker(knot(k + 1), t_));
      const double width = knot(k + 1) - knot(k);
      const double middle = penalty_.shrinker(knot(k) + width / 2, t_);
      const double bend = 2 * (left - 2 * middle + right);
      const double rise = right - left - bend;
      const double quarter = penalty_.shrinker(knot(k) + width / 4, t_);
      const double error = std::abs(left + rise / 4 + bend / 16 - quarter);
      table_[k] = {static_cast<float>(error <= kInterpolationError * knot(k) ? left : -1),
                   static_cast<float>(rise), static_cast<float>(bend)};
    }
  });
}

template <class T>
bool Prox<T>::separates_rows() const {
  return penalty_.lift != Lift::columns && penalty_.lift != Lift::singular_values;
}

template <class T>
void Prox<T>::mask(Index i, std::span<T> row, T filler) const {
  if (penalty_.zero_diagonal && i < std::ssize(row)) row[i] = filler;
  if (penalty_.forbidden.size() == 0) return;
  as_vector(row) = penalty_.forbidden.row(i).transpose().select(filler, as_vector(row));
}

template <class T>
double Prox<T>::shrink_part(Index k, double size) const {
  return penalty_.shrinker(size, penalty_.weights.size() > 0 ? t_ * penalty_.weights(k) : t_);
}

template <class T>
void Prox<T>::shrink_entries(Index i, std::span<T> row) const {
  const Shrinker& shrinker = penalty_.shrinker;
  const Index count = std::ssize(row);
  if (shrinker.has_closed_form()) {
    const T* weights = penalty_.weights.size() > 0 ? &penalty_.weights(i, 0) : nullptr;
    return simd::dispatch([&](auto isa) {
      simd::RowKernels<isa, T>::shrink(shrinker.shape, static_cast<T>(shrinker.p),
                                       static_cast<T>(t_), weights, count, row.data());
    });
  }
  for (Index j = 0; j < count; ++j) {
    const auto bits = std::bit_cast<std::uint32_t>(std::abs(static_cast<float>(row[j])));
    const std::uint32_t k = (bits >> kSegmentShift) - kFirstSegment;
    if (k < table_.size() && table_[k].start >= 0) {
      const auto [start, rise, bend] = table_[k];
      const float along = static_cast<float>(bits % kSegmentFloats) / kSegmentFloats;
      row[j] = std::copysign(static_cast<T>(start + along * (rise + along * bend)), row[j]);
    } else {
      row[j] = static_cast<T>(shrink_part(i * count + j, row[j]));
    }
  }
}

template <class T>
void Prox<T>::apply_to_row(Index i, std::span<T> row) const {
  const bool simplex = penalty_.lift == Lift::simplex;
  mask(i, row, simplex ? -std::numeric_limits<T>::infinity() : 0);
  if (simplex) return project_on_simplex(row);
  if (penalty_.lift == Lift::entries) return shrink_entries(i, row);
  const double norm = as_vector(row).norm();
  if (norm > 0) as_vector(row) *= static_cast<T>(shrink_part(i, norm) / norm);
}

template <class T>
void Prox<T>::shrink_columns(Matrix<T>& V) const {
  Vector<T> factors = Vector<T>::Zero(V.cols());
  for (Index i = 0; i < V.rows(); ++i) {
    mask(i, {&V(i, 0), static_cast<std::size_t>(V.cols())}, 0);
    factors += V.row(i).cwiseAbs2().transpose();
  }
  for (Index j = 0; j < V.cols(); ++j) {
    const double norm = std::sqrt(factors[j]);
    factors[j] = norm > 0 ? static_cast<T>(shrink_part(j, norm) / norm) : 0;
  }
  V *= factors.asDiagonal();
}

template <class T>
void Prox<T>::apply(Matrix<T>& V, Svd<T>& triplets, double svd_tol) const {
  if (V.size() == 0) return;
  if (separates_rows()) {
    return for_each_tile(V.rows(), tile_size_for(V.cols()), [&](Tile tile) {
      for (Index i = tile.begin; i < tile.end; ++i)
        apply_to_row(i, {&V(i, 0), static_cast<std::size_t>(V.cols())});
    });
  }
  if (penalty_.lift == Lift::columns) return shrink_columns(V);
  const double lightest = penalty_.weights.size() > 0 ? penalty_.weights.minCoeff() : 1;
  const Triplets wanted{.threshold = penalty_.shrinker.dead_zone(t_ * lightest)};
  triplets = truncated_svd(Rows(V), wanted, {.tol = svd_tol, .product_only = true},
                           triplets.U.rows() > 0 ? &triplets : nullptr);
  for (Index k = 0; k < triplets.values.size(); ++k)
    triplets.values[k] = static_cast<T>(shrink_part(k, triplets.values[k]));
  V = triplets.dense();
}

template <class T>
Matrix<T> prox(const Penalty<T>& penalty, Matrix<T> V, double step) {
  Svd<T> triplets;
  const double svd_tol = std::is_same_v<T, float> ? 1e-5 : 1e-9;
  Prox<T>(penalty, step, V.rows(), V.cols()).apply(V, triplets, svd_tol);
  return V;
}

template class Prox<float>;
template class Prox<double>;
template Matrix<float> prox(const Penalty<float>&, Matrix<float>, double);
template Matrix<double> prox(const Penalty<double>&, Matrix<double>, double);

}  // namespace fastsc
