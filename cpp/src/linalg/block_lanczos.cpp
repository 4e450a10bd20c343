#include "linalg/block_lanczos.hpp"

#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <fastsc/linalg/decompositions.hpp>
#include <fastsc/linalg/products.hpp>

namespace fastsc {
namespace {

// Narrower blocks need fewer vectors in all, and wider ones multiply faster.
constexpr Index kBlock = 16;
// Random vectors beside a warm start, to find what it lacks.
constexpr Index kScouts = 8;
// Steps before "no further value is over the threshold" is believed.
constexpr Index kMinThresholdSteps = 3;
// The step at which the number of values over the threshold is estimated.
constexpr Index kEstimateStep = 6;
// A check of order m is due once products have cost a few times this many m^3 multiply-adds.
constexpr double kEigenCost = 10;

/// What a Rayleigh-Ritz step takes from the budget. It works in double.
double check_cost_of(Index size) { return 2 * dense_eigen_cost(static_cast<double>(size)); }

template <class T>
constexpr double kEpsilon = std::numeric_limits<T>::epsilon();

template <class T>
void randomize(Ref<T> rows, std::uint64_t seed) {
  Random random(seed);
  for (Index i = 0; i < rows.rows(); ++i) {
    for (T& value : rows.row(i)) value = static_cast<T>(random.uniform() - 0.5);
  }
}

/// Takes the part in the span of `basis` out of `block`, and returns its coordinates.
template <class T>
Matrix<T> project_out(Matrix<T>& block, const ConstRef<T>& basis) {
  if (basis.rows() == 0) return Matrix<T>(block.rows(), 0);
  Matrix<T> coordinates = multiply<T>(block, basis, Transpose::right);
  multiply_into<T>(coordinates, basis, block, Transpose::none, -1, 1);
  return coordinates;
}

template <class T>
class Lanczos {
 public:
  Lanczos(const GramOperator<T>& G, const Matrix<T>& start, Index width, std::uint64_t seed)
      : G_(G), seed_(seed), basis_(0, G.size), next_(std::min(width, G.size), G.size) {
    randomize<T>(next_, seed_);
    const Index given = std::min(start.rows(), next_.rows());
    if (given > 0) next_.topRows(given) = start.topRows(given);
    orthonormalize_rows<T>(next_, basis_, ++seed_);
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool is_complete() const { return size_ == G_.size; }

  /// Adds the next block to the basis.
  void grow() {
    const Index width = next_.rows();
    size_ += width;
    if (size_ > basis_.rows()) basis_.conservativeResize(std::min(2 * size_, G_.size), G_.size);
    basis_.middleRows(size_ - width, width) = next_;
    Matrix<T> image = G_.times(Matrix<T>(next_.transpose())).transpose();
    require(image.allFinite(), "the matrix holds NaN or infinity, or its products overflow");
    projected_.conservativeResize(size_, size_);
    const Matrix<double> coordinates = project_out<T>(image, basis()).template cast<double>();
    projected_.rightCols(width) = coordinates.transpose();
    projected_.bottomRows(width) = coordinates;
    next_ = image.topRows(std::min(width, G_.size - size_));
    if (!is_complete()) orthonormalize_rows<T>(next_, basis(), ++seed_);
    coupling_ = multiply<T>(next_, image, Transpose::right).template cast<double>();
  }

  /// The Rayleigh-Ritz step. Returns the values.
  const Vector<double>& extract() {
    ritz_ = symmetric_eigen<double>(projected_);
    return ritz_.values;
  }
  /// |G v - value v| for Ritz pair i.
  [[nodiscard]] double residual(Index i) const {
    return coupling_.lazyProduct(ritz_.vectors.col(i).tail(coupling_.cols())).norm();
  }
  [[nodiscard]] Matrix<T> vectors(Index count) const {
    return multiply<T>(Matrix<T>(ritz_.vectors.leftCols(count).template cast<T>()), basis(),
                       Transpose::left);
  }
  /// An estimate of how many of G's eigenvalues are as large as the first `count` Ritz values, by
  /// Gauss quadrature. It needs the random first block, so it holds until a restart.
  [[nodiscard]] double multiplicity(Index count) const {
    return ritz_.vectors.topLeftCorner(kBlock, count).squaredNorm() / kBlock * G_.size;
  }
  /// Shrinks the basis to the leading Ritz vectors. Their residuals lie in the next block.
  void restart(Index count) {
    basis_.topRows(count) = vectors(count);
    projected_ = ritz_.values.head(count).asDiagonal();
    size_ = count;
  }

 private:
  [[nodiscard]] auto basis() const { return basis_.topRows(size_); }

  const GramOperator<T>& G_;
  std::uint64_t seed_;
  Index size_ = 0;
  Matrix<T> basis_;
  Matrix<T> next_;
  Matrix<double> projected_;  // basis G basis'
  Matrix<double> coupling_;   // next G (last block)'
  Eigenpairs<double> ritz_;
};

/// A block finds no more copies of a repeated value than it is wide. So a run that long, ahead of
/// smaller values or the threshold, may hide more.
bool may_hide_copies(const Vector<double>& values, Index width, bool by_count, double tol,
                     double noise) {
  const double last = values.size() > 0 ? values[values.size() - 1] : 0;
  for (Index i = 0; i + width <= values.size(); ++i) {
    const double margin = std::max(tol, 1e-6) * values[i] + noise;
    if (values[i] - values[i + width - 1] <= margin && (!by_count || values[i] - last > margin))
      return true;
  }
  return false;
}

}  // namespace

template <class T>
void orthonormalize_rows(Matrix<T>& block, const ConstRef<T>& basis, std::uint64_t seed) {
  // Each pass whitens through the Gram matrix. One that starts nearly orthonormal ends exactly so.
  constexpr int kMaxPasses = 8;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    for (Index i = 0; i < block.rows(); ++i) {
      const T largest = block.row(i).cwiseAbs().maxCoeff();
      if (largest >= std::numeric_limits<T>::min()) block.row(i) /= largest;
      block.row(i).normalize();
    }
    project_out<T>(block, basis);
    const Matrix<double> precise = block.template cast<double>();
    const auto [values, vectors] = symmetric_eigen<double>(row_gram(Rows(precise)));
    const double noise = 100 * (kEpsilon<double> + kEpsilon<T> * kEpsilon<T>)*block.rows();
    const Index kept = (values.array() > noise).count();
    const Matrix<double> whitening =
        vectors.leftCols(kept) * values.head(kept).cwiseSqrt().cwiseInverse().asDiagonal();
    block.topRows(kept) = multiply<double>(whitening, precise, Transpose::left).template cast<T>();
    if (values.minCoeff() > 0.05) return;
    randomize<T>(block.bottomRows(block.rows() - kept), Random::mix(seed) + pass);
  }
}

template <class T>
RitzPairs<T> block_lanczos(const GramOperator<T>& G, Triplets wanted, const SvdOptions& options,
                           const Matrix<T>& start, double budget) {
  const bool by_count = wanted.threshold < 0;
  const bool estimates = !by_count && start.rows() == 0 && G.size >= kBlock;
  const double floor = wanted.threshold * wanted.threshold;
  const Index width = std::max(kBlock, round_up(start.rows() + kScouts, kBlock));
  // Lanczos takes at least this many vectors for `count` pairs, and some blocks before it can end.
  const Index least_size = (estimates ? kEstimateStep : kMinThresholdSteps) * width;
  const double first_check = check_cost_of(least_size);
  const auto too_dear = [&](Index count) {
    return 3 * (count + width) * G.cost + 2 * first_check > budget;
  };
  if (too_dear(by_count ? wanted.count : start.rows())) return {.over_budget = true};

  Lanczos<T> lanczos(G, start, width, options.seed);
  Index count = by_count ? wanted.count : 0;
  Index checked_size = 0;
  double unchecked_cost = 0;
  double spent = 0;
  for (Index step = 1;; ++step) {
    checkpoint();
    lanczos.grow();
    const Index size = lanczos.size();
    const double step_cost = width * (G.cost + 6.0 * size * G.size);
    unchecked_cost += step_cost;
    spent += step_cost;
    if (spent > budget) return {.over_budget = true};

    const Index capacity = 4 * (count + width) + 8 * kBlock;
    const double check_cost = kEigenCost * size * size * size;
    const bool is_last = lanczos.is_complete() || step >= options.max_iter;
    const bool is_due = size >= capacity || (estimates && step == kEstimateStep) ||
                        unchecked_cost > 4 * check_cost ||
                        (5 * size >= 6 * checked_size && (start.rows() > 0 || size >= 2 * count));
    if (by_count ? size < count : step < kMinThresholdSteps && !is_last) continue;
    if (!is_last && !is_due) continue;
    checked_size = size;
    unchecked_cost = 0;
    spent += check_cost_of(size);
    if (spent > budget) return {.over_budget = true};

    const Vector<double>& values = lanczos.extract();
    if (!by_count) count = std::min<Index>(wanted.count, (values.array() > floor).count());
    const bool can_estimate = estimates && step == kEstimateStep;
    if (too_dear(count) ||
        (can_estimate && too_dear(static_cast<Index>(lanczos.multiplicity(count) / 2))))
      return {.over_budget = true};
    const double noise = kEpsilon<T> * values[0] + std::numeric_limits<double>::min();
    const auto relative = [&](Index i) {
      return lanczos.residual(i) / std::max(values[i], noise / options.tol);
    };
    double worst = 0;
    for (Index i = 0; i < count; ++i) worst = std::max(worst, relative(i));
    // The first value left out must be settling below the threshold, not still rising to it.
    const bool none_missing =
        count == wanted.count ||
        (count < size && step >= kMinThresholdSteps &&
         (relative(count) <= options.tol || values[count] + 4 * lanczos.residual(count) <= floor));
    const bool converged = lanczos.is_complete() || (worst <= options.tol && none_missing);
    if (converged && !lanczos.is_complete() &&
        may_hide_copies(values.head(count), width, by_count, options.tol, noise)) {
      Matrix<T> wider(2 * count, G.size);
      randomize<T>(wider, options.seed + count);
      wider.topRows(count) = lanczos.vectors(count);
      // A block wider than every value found so far cannot be filled by one run of them.
      return block_lanczos(G, wanted, options, wider, budget - spent);
    }
    if (converged || is_last) {
      return {values.head(count), lanczos.vectors(count), {step, worst, converged}};
    }
    if (size >= 4 * (count + width) + 8 * kBlock) {
      lanczos.restart(count + (size - count) / 3);
      checked_size = lanczos.size();
    }
  }
}

#define FASTSC_INSTANTIATE(T)                                                              \
  template void orthonormalize_rows(Matrix<T>&, const ConstRef<T>&, std::uint64_t);        \
  template RitzPairs<T> block_lanczos(const GramOperator<T>&, Triplets, const SvdOptions&, \
                                      const Matrix<T>&, double);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
