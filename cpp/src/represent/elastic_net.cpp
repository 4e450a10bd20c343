#include "represent/pursuit.hpp"

namespace fastsc {
namespace {

// Atoms that a search brings in beside the support. More mean fewer searches and dearer steps.
constexpr Index kFirstCandidates = 64;
constexpr Index kLaterCandidates = 96;
// A search also returns atoms at this share of the threshold: many will cross it as the code moves.
constexpr double kNearlyViolating = 0.7;
// Violators tried before all the candidates' correlations are computed afresh.
constexpr Index kTriesPerSweep = 6;

/// Solves min threshold |c|_1 + ridge |c|^2 / 2 + |x - c D|^2 / 2 exactly over the candidates that
/// each search returns, by an active-set method, until a search finds no violator.
template <class T>
class ElasticNetCoder : public Pursuit<T> {
  using Pursuit<T>::atoms_;
  using Pursuit<T>::code;
  using Pursuit<T>::code_;
  using Pursuit<T>::convergence_;
  using Pursuit<T>::support_;

 public:
  ElasticNetCoder(const AtomIndex<T>& index, const ElasticNetOptions& options)
      : Pursuit<T>(index), options_(options) {}

  Request first_request() {
    threshold_ = 0;
    return {.count = kFirstCandidates, .floor = std::numeric_limits<T>::min()};
  }

  std::optional<Request> update(std::span<const Match<T>> matches) {
    if (matches.empty()) return std::nullopt;
    if (threshold_ == 0) set_penalties(std::ranges::max(matches, {}, &Match<T>::score).score);
    take_candidates(matches);
    const Index steps_before = convergence_.iterations;
    while (sweep()) {
      this->update_residual();
      atoms_.dot(candidates_, this->residual(), correlations_.data());
      if (support_.size() > kLaterCandidates) checkpoint();
    }
    if (convergence_.iterations == steps_before) return std::nullopt;
    return Request{.count = support_.size() + std::max(kLaterCandidates, support_.size() / 2),
                   .floor = kNearlyViolating * threshold_};
  }

 private:
  void set_penalties(double largest_product) {
    const double mix = options_.l1_ratio;
    threshold_ = (options_.relative_gamma ? largest_product : mix) / options_.gamma;
    ridge_ = threshold_ * (1 - mix) / mix;
  }

  /// The candidates are the atoms outside the support that may join it.
  void take_candidates(std::span<const Match<T>> matches) {
    candidates_.clear();
    correlations_.clear();
    const std::span<const int> ids = support_.ids();
    for (const Match<T>& match : matches) {
      int present = 0;
      for (const int id : ids) present |= static_cast<int>(id == match.id);
      if (present != 0) continue;
      candidates_.push_back(match.id);
      correlations_.push_back(match.value);
    }
  }

  /// Takes some steps, given fresh correlations. Returns false if the code was left as it is.
  bool sweep() {
    const double tolerance =
        std::max(options_.tol * threshold_, this->residual_noise() * this->longest_atom_);
    violators_.clear();
    double worst = 0;
    for (std::size_t p = 0; p < candidates_.size(); ++p) {
      const double violation = std::abs(correlations_[p]) - threshold_;
      worst = std::max(worst, violation);
      if (violation > tolerance) violators_.emplace_back(violation, p);
    }
    if (violators_.empty()) worst = std::max(worst, load_support_gradient());
    convergence_.residual = worst / threshold_;
    convergence_.converged = worst <= tolerance;
    if (convergence_.converged || convergence_.iterations >= options_.max_iter) return false;

    if (violators_.empty()) {  // Rounding has built up within the support.
      support_.solve(this->products_);
      move_along(1);
    } else {
      admit_violators(tolerance);
    }
    correlations_.resize(candidates_.size());
    return true;
  }

  /// Leaves minus the gradient in `products_`, and returns its largest magnitude.
  double load_support_gradient() {
    const Index s = support_.size();
    if (s == 0) return 0;
    support_correlations_.resize(s);
    atoms_.dot(support_.ids(), this->residual(), support_correlations_.data());
    auto gradient = this->products_.head(s);
    for (Index p = 0; p < s; ++p) {
      gradient[p] = support_correlations_[p] - ridge_ * code_[p] - threshold_ * signs_[p];
    }
    return gradient.cwiseAbs().maxCoeff();
  }

  void admit_violators(double tolerance) {
    const Index tries = std::min(kTriesPerSweep, std::ssize(violators_));
    std::partial_sort(violators_.begin(), violators_.begin() + tries, violators_.end(),
                      std::greater());
    for (Index t = 0; t < tries; ++t) {
      const std::size_t p = violators_[t].second;
      const int id = candidates_[p];
      const double diagonal = this->load_products(id) + ridge_;
      double correlation = correlations_[p];
      if (t > 0) {  // The code has moved since the sweep began.
        T with_target = 0;
        atoms_.dot({&id, 1}, this->target_.data(), &with_target);
        correlation = with_target - this->products_.head(support_.size()).dot(code());
        if (std::abs(correlation) - threshold_ <= std::max(tolerance, 0.25 * violators_[t].first))
          continue;
      }
      candidates_[p] = -1;
      const double sign = std::copysign(1.0, correlation);
      // An atom in the support's span gets a tiny pivot, so a long step that drops another atom.
      const double pivot =
          support_.add(id, this->products_, diagonal, this->kLeastPivot * diagonal);
      signs_.resize(support_.size());
      signs_.back() = sign;
      code_[support_.size() - 1] = 0;
      move_along((correlation - sign * threshold_) / pivot);
    }
    std::erase(candidates_, -1);
  }

  /// Heads for the optimum at `step * direction`, dropping each atom that would change its sign.
  void move_along(double step) {
    if (optimum_.size() < code_.size()) optimum_.resize(code_.size());
    optimum_.head(support_.size()) = code() + step * support_.direction();
    while (true) {
      ++convergence_.iterations;
      const Index s = support_.size();
      double share = 1;
      Index blocking = -1;
      for (Index p = 0; p < s; ++p) {
        if (optimum_[p] * signs_[p] >= 0) continue;
        if (const double reach = code_[p] / (code_[p] - optimum_[p]); reach <= share) {
          share = reach;
          blocking = p;
        }
      }
      code() += share * (optimum_.head(s) - code());
      if (blocking < 0) return;
      candidates_.push_back(support_.ids()[blocking]);
      support_.drop(blocking, optimum_);
      code_[blocking] = code_[s - 1];
      optimum_[blocking] = optimum_[s - 1];
      signs_[blocking] = signs_[s - 1];
    }
  }

  ElasticNetOptions options_;
  double threshold_ = 0;
  double ridge_ = 0;
  std::vector<int> candidates_;
  std::vector<T> correlations_;
  std::vector<T> support_correlations_;
  std::vector<std::pair<double, std::size_t>> violators_;
  std::vector<double> signs_;
  Vector<double> optimum_;
};

}  // namespace

template <class T>
Codes<T> elastic_net_codes(const Rows<T>& atoms, const Rows<T>& targets,
                           const ElasticNetOptions& options) {
  require(options.gamma > 0 && std::isfinite(options.gamma), "gamma must be positive and finite");
  require(options.l1_ratio > 0 && options.l1_ratio <= 1,
          "l1_ratio must be above 0 and at most 1; ridge_codes serves 0");
  require(options.tol >= 0, "tol must not be negative");
  return pursue<ElasticNetCoder<T>>(atoms, targets, options);
}

template Codes<float> elastic_net_codes(const Rows<float>&, const Rows<float>&,
                                        const ElasticNetOptions&);
template Codes<double> elastic_net_codes(const Rows<double>&, const Rows<double>&,
                                         const ElasticNetOptions&);

}  // namespace fastsc
