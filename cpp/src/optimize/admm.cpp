#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/products.hpp>
#include <fastsc/optimize/admm.hpp>
#include <utility>

#include "optimize/row_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

// Rows that go through both products of a step while in cache. Fewer repack the basis more often.
constexpr Index kTileRows = 192;
// A balanced mu is reviewed this often, and moves if the residuals are further apart than this.
constexpr Index kReviewPeriod = 3;
constexpr double kImbalance = 2;
constexpr double kMaxMuFactor = 10;
// ADMM is proven to converge once mu stands still.
constexpr Index kMaxMuChanges = 100;
// Building the shortcut costs a step, so it waits until mu has outlasted a review.
constexpr Index kStepsBeforeShortcut = kReviewPeriod + 1;
// Residuals are relative to the copy and its multiplier, but those may be zero at the optimum.
constexpr double kLeastMultiplier = 1e-3;

/// The ridge r with sum (g / (s^2 + r))^2 + (outside / r)^2 = radius^2, or 0 if the sum is smaller
/// even there. The sum's inverse root is concave in r, so Newton's method converges from any start.
double equivalent_ridge(const Vector<double>& s_squared, const Vector<double>& g_squared,
                        double outside, double radius, double r) {
  const double least = outside / radius;
  for (int step = 0; step < 50; ++step) {
    r = std::max(r, least);
    double sum = outside > 0 ? outside * outside / (r * r) : 0;
    double slope = outside > 0 ? sum / r : 0;
    simd::dispatch([&](auto isa) {
      simd::RowKernels<isa, double>::secular_sums(s_squared.data(), g_squared.data(), r,
                                                  s_squared.size(), sum, slope);
    });
    if (sum == 0) return least;
    const double next = std::max(least, r + sum / slope * (std::sqrt(sum) / radius - 1));
    if (std::abs(next - r) <= 1e-5 * r) return next;
    r = next;
  }
  return r;
}

}  // namespace

template <class T>
Admm<T>::Admm(DataTerm<T> data, std::vector<Copy> copies, const AdmmOptions& options)
    : copies_(std::move(copies)), options_(options), history_(copies_.size()) {
  const bool split = options.loss == Loss::split;
  require(std::ssize(copies_) > (split ? 1 : 0), "ADMM needs a penalty on the code");
  require(options.loss_weight > 0, "the weight of the loss must be positive");
  require(options.relaxation > 0 && options.relaxation < 2, "the relaxation must be in (0, 2)");
  const Index n = data.samples.rows();
  code_.setZero(n, data.basis.rows() > 0 ? data.basis.rows() : data.values.size());
  if (split) misfit_.setZero(n, data.samples.cols());
  ridge_.setZero(n);
  for (Index j = 0; j < std::ssize(copies_); ++j) {
    require(copies_[j].schedule.mu > 0, "mu must be positive");
    copies_[j].value.setZero(n, is_error(j) ? misfit_.cols() : code_.cols());
    copies_[j].multiplier = copies_[j].value;
  }
  set_data(std::move(data));
}

template <class T>
void Admm<T>::set_data(DataTerm<T> data) {
  const Index rank = data.values.size();
  const bool reduced = data.basis.rows() == 0;
  const bool rotated = data.directions.cols() == 0;
  const bool split = options_.loss == Loss::split;
  require(code_.size() > 0 && data.samples.rows() == code_.rows() &&
              (reduced ? rank : data.basis.rows()) == code_.cols() &&
              (reduced || data.basis.cols() == rank) &&
              (rotated || data.directions.rows() == rank) &&
              data.samples.cols() == (rotated ? rank : data.directions.cols()) &&
              (data.outside.size() == 0 || data.outside.size() == code_.rows()) &&
              (!split || data.samples.cols() == misfit_.cols()),
          "the shapes of ADMM's samples, dictionary and code do not match");
  require(rotated || split, "only a split loss takes the dictionary's directions");
  require(!reduced || !data.affine, "an affine code cannot be reduced to the row space");
  require((data.values.array() > 0).all(), "the dictionary's singular values must be positive");
  data_ = std::move(data);
  data_norm_ = data_.samples.norm();
  shortcut_ = {};
}

template <class T>
bool Admm<T>::is_error(Index j) const {
  return options_.loss == Loss::split && j + 1 == std::ssize(copies_);
}

template <class T>
Vector<T> Admm<T>::gain(double ridge) const {
  return data_.values.array() / (data_.values.array().square() + static_cast<T>(ridge));
}

// Each row solves min loss(x - c D) + coupling |c - anchor|^2 / 2. In the dictionary's basis that
// is the anchor plus s g / (s^2 + ridge), where g is the anchor's misfit and the loss sets the
// ridge.
template <class T>
void Admm<T>::fit_rows(Index begin, Index count, double coupling) {
  const Vector<T>& s = data_.values;
  const bool reduced = data_.basis.rows() == 0;
  const bool split = options_.loss == Loss::split;
  const bool rotated = data_.directions.cols() == 0;
  const auto samples = data_.samples.middleRows(begin, count);
  auto C = code_.middleRows(begin, count);

  Matrix<T> fitted = reduced ? Matrix<T>(C) : multiply<T>(C, data_.basis);
  fitted *= s.asDiagonal();

  double weight = options_.loss_weight;
  Matrix<T> g = samples;
  if (split) {
    const Copy& error = copies_.back();
    weight = error.schedule.mu;
    g += error.multiplier.middleRows(begin, count) * static_cast<T>(1 / weight) -
         error.value.middleRows(begin, count);
    if (!rotated) g = multiply<T>(g, data_.directions, Transpose::right);
  }
  g -= fitted;

  if (options_.loss == Loss::row_norms) {
    const Vector<double> s_squared = s.template cast<double>().cwiseAbs2();
    Vector<double> g_squared;
    for (Index i = 0; i < count; ++i) {
      const double outside = data_.outside.size() > 0 ? data_.outside[begin + i] : 0;
      double& ridge = ridge_[begin + i];
      g_squared = g.row(i).transpose().template cast<double>().cwiseAbs2();
      ridge = equivalent_ridge(s_squared, g_squared, outside, weight / coupling, ridge);
      g.row(i).array() *= gain(ridge).transpose().array();
    }
  } else {
    g *= gain(options_.loss == Loss::exact ? 0 : coupling / weight).asDiagonal();
  }

  if (reduced) {
    C += g;
  } else if (s.size() > 0) {
    multiply_into<T>(g, data_.basis, C, Transpose::right, 1, 1);
  }

  if (!split) return;
  fitted += g * s.asDiagonal();
  auto misfit = misfit_.middleRows(begin, count);
  misfit = samples;
  if (rotated) {
    misfit -= fitted;
  } else if (s.size() > 0) {
    multiply_into<T>(fitted, data_.directions, misfit, Transpose::none, -1, 1);
  }
}

template <class T>
void Admm<T>::update_rows(Index begin, Index count, double coupling) {
  auto C = code_.middleRows(begin, count);
  for (Index j = 0; j < std::ssize(copies_) && !is_error(j); ++j) {
    const Copy& copy = copies_[j];
    simd::dispatch([&](auto isa) {
      simd::RowKernels<isa, T>::combine(j > 0 ? 1 : 0, static_cast<T>(copy.schedule.mu / coupling),
                                        &copy.value(begin, 0), static_cast<T>(-1 / coupling),
                                        &copy.multiplier(begin, 0), C.size(), C.data());
    });
  }
  if (shortcut_.mix.size() > 0) {
    const Matrix<T> anchor = C;
    C = shortcut_.constant.middleRows(begin, count);
    multiply_into<T>(anchor, shortcut_.mix, C, Transpose::none, 1, 1);
  } else {
    fit_rows(begin, count, coupling);
  }
  // A centred dictionary does not see the sum of a row, so that is set on its own.
  for (Index i = 0; data_.affine && i < count; ++i)
    C.row(i).array() += (1 - C.row(i).sum()) / static_cast<T>(C.cols());
}

template <class T>
void Admm<T>::review_shortcut(double coupling) {
  if (coupling != shortcut_.coupling) shortcut_ = {coupling, 0, {}, {}};
  const Matrix<T>& basis = data_.basis;
  // One square product must beat the two with the basis.
  const bool pays = options_.loss == Loss::squares && 5 * basis.cols() > 3 * basis.rows();
  if (!pays || ++shortcut_.steady_steps != kStepsBeforeShortcut) return;
  const Matrix<T> scaled = basis * gain(coupling / options_.loss_weight).asDiagonal();
  shortcut_.constant = multiply<T>(data_.samples, scaled, Transpose::right);
  shortcut_.mix =
      multiply<T>(Matrix<T>(basis * (-data_.values).asDiagonal()), scaled, Transpose::right);
  shortcut_.mix.diagonal().array() += 1;
}

template <class T>
void Admm<T>::update_code() {
  double coupling = 0;
  for (Index j = 0; j < std::ssize(copies_) && !is_error(j); ++j)
    coupling += copies_[j].schedule.mu;
  review_shortcut(coupling);
  const Index n = code_.rows();
  const Index tiles = n < 64 ? 1 : round_up(ceil_div(n, kTileRows), 2);
  for_each_tile(n, ceil_div(n, tiles),
                [&](Tile tile) { update_rows(tile.begin, tile.size(), coupling); });
}

template <class T>
void Admm<T>::write_prox_input(Index j, Index row, T* out) const {
  const Copy& copy = copies_[j];
  const Matrix<T>& original = is_error(j) ? misfit_ : code_;
  simd::dispatch([&](auto isa) {
    simd::RowKernels<isa, T>::prox_input(&original(row, 0), &copy.value(row, 0),
                                         &copy.multiplier(row, 0), static_cast<T>(copy.schedule.mu),
                                         static_cast<T>(options_.relaxation), original.cols(), out);
  });
}

template <class T>
Matrix<T> Admm<T>::prox_input(Index j) const {
  Matrix<T> input(code_.rows(), copies_.at(j).value.cols());
  for_each_tile(input.rows(), tile_size_for(input.cols()), [&](Tile tile) {
    for (Index i = tile.begin; i < tile.end; ++i) write_prox_input(j, i, &input(i, 0));
  });
  return input;
}

template <class T>
void Admm<T>::update_copy(Index j, const Matrix<T>* given) {
  Copy& copy = copies_.at(j);
  History& history = history_[j];
  const Matrix<T>& original = is_error(j) ? misfit_ : code_;
  const Index rows = original.rows();
  const Index cols = original.cols();
  if (copy.reweighting > 0) {
    require(copy.penalty.lift == Lift::entries, "only a penalty on entries can be reweighted");
    copy.penalty.weights.resize(rows, cols);
  }
  const Prox<T> prox(copy.penalty, 1 / copy.schedule.mu, rows, cols);
  Matrix<T> whole;
  if (given == nullptr && !prox.separates_rows()) {
    whole = prox_input(j);
    // The SVD need only be well ahead of the iteration.
    const double svd_tol = std::clamp(convergence_.residual, options_.tol, 1.0) / 30;
    prox.apply(whole, history.triplets, std::max(svd_tol, 1e-12));
    given = &whole;
  }
  require(given == nullptr || (given->rows() == rows && given->cols() == cols),
          "a proximal operator must keep the shape of its argument");

  const Index tile_rows = tile_size_for(4 * cols);
  std::vector<simd::Squares> sums(ceil_div(rows, tile_rows));
  for_each_tile(rows, tile_rows, [&](Tile tile) {
    Vector<T> input(cols);
    Vector<T> shrunk(cols);
    simd::Squares sum;
    for (Index i = tile.begin; i < tile.end; ++i) {
      write_prox_input(j, i, input.data());
      if (given == nullptr) {
        if (copy.reweighting > 0) {
          copy.penalty.weights.row(i) =
              (copy.value.row(i).array().abs() + static_cast<T>(copy.reweighting)).inverse();
        }
        shrunk = input;
        prox.apply_to_row(i, {shrunk.data(), static_cast<std::size_t>(cols)});
      }
      simd::dispatch([&](auto isa) {
        simd::RowKernels<isa, T>::commit(
            &original(i, 0), input.data(), given != nullptr ? &(*given)(i, 0) : shrunk.data(),
            static_cast<T>(copy.schedule.mu), cols, &copy.value(i, 0), &copy.multiplier(i, 0), sum);
      });
    }
    sums[tile.index] = sum;
  });

  const auto norm = [&](double simd::Squares::* part) {
    double total = 0;
    for (const simd::Squares& sum : sums) total += sum.*part;
    return std::sqrt(total);
  };
  const double size = std::max({norm(&simd::Squares::copy), is_error(j) ? data_norm_ : 1.0, 1e-30});
  history.primal = norm(&simd::Squares::gap) / size;
  history.dual = norm(&simd::Squares::change) /
                 std::max(norm(&simd::Squares::multiplier), kLeastMultiplier * size);
  if (!std::isfinite(history.primal + history.dual))
    throw std::overflow_error("ADMM diverged: its iterates are no longer finite");
}

template <class T>
void Admm<T>::finish_step() {
  const Index iteration = ++convergence_.iterations;
  double residual = 0;
  for (Index j = 0; j < std::ssize(copies_); ++j) {
    Schedule& schedule = copies_[j].schedule;
    History& history = history_[j];
    residual = std::max(residual, history.primal);
    if (schedule.growth > 0) {
      schedule.mu = std::min(schedule.mu * schedule.growth, std::max(schedule.mu, schedule.max_mu));
      continue;
    }
    residual = std::max(residual, history.dual);
    const double floor = options_.tol / 10 + 1e-15;
    history.imbalance += std::log((history.primal + floor) / (history.dual + floor));
    // Reviews thin out as mu is changed, so that it cannot swing with the residuals.
    const Index period = kReviewPeriod * (1 + history.changes / 4);
    if (iteration % period != 0) continue;
    const double ratio = std::exp(std::exchange(history.imbalance, 0) / period);
    if (history.changes < kMaxMuChanges && (ratio > kImbalance || ratio < 1 / kImbalance)) {
      schedule.mu *= std::clamp(std::sqrt(ratio), 1 / kMaxMuFactor, kMaxMuFactor);
      schedule.mu = std::clamp(schedule.mu, 1 / schedule.max_mu, schedule.max_mu);
      ++history.changes;
    }
  }
  convergence_.residual = residual;
  convergence_.converged = residual <= options_.tol;
}

template <class T>
void Admm<T>::step() {
  update_code();
  for (Index j = 0; j < std::ssize(copies_); ++j) update_copy(j);
  finish_step();
}

template <class T>
Convergence Admm<T>::solve(Index max_iter) {
  Stage stage("ADMM", max_iter);
  for (Index iteration = 0; iteration < max_iter; ++iteration) {
    step();
    stage.advance();
    if (convergence_.converged) break;
  }
  return convergence_;
}

template class Admm<float>;
template class Admm<double>;

}  // namespace fastsc
