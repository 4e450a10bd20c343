#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/products.hpp>
#include <fastsc/represent/simplex.hpp>
#include <limits>
#include <utility>

#include "represent/support.hpp"

namespace fastsc {
namespace {

// Steps use H plus this ridge, so that a singular H sends them along a flat direction to a bound.
// Gradients use H itself, so the solution is not moved.
constexpr double kRidge = 1e-9;
// Each full gradient admits this many violators, plus a share of the support's size.
constexpr Index kLeastAdmitted = 2;
constexpr Index kAdmittedShare = 3;

/// Solves one row after another, on buffers that it keeps.
class ActiveSet {
 public:
  ActiveSet(const Vector<double>& normal, const SimplexOptions& options)
      : normal_(normal),
        options_(options),
        values_(normal.size()),
        gradient_(normal.size()),
        slack_(normal.size()),
        step_(normal.size()),
        scratch_(normal.size()) {}

  /// `c` holds the start, or zeros, and gets the solution. `barred` is an unknown to leave out.
  Convergence solve(const Rows<double>& H, double scale, const double* b, Index barred, double* c) {
    const Index m = normal_.size();
    const Eigen::Map<const Vector<double>> linear(b, m);
    H_ = H.dense().data();
    stride_ = H.dense().outerStride();
    scale_ = std::max({scale, linear.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min()});
    start(linear, barred, c);

    Convergence result{0, 0, false};
    while (true) {
      slack_ = -linear;
      H.add_to(support_.ids(), values_.data(), slack_.data());
      const auto ids = support_.ids();
      double multiplier = 0;
      for (Index p = 0; p < support_.size(); ++p) multiplier += values_[p] * slack_[ids[p]];
      if (!std::isfinite(multiplier)) throw std::domain_error("H must be positive semidefinite");
      slack_ -= multiplier * normal_;

      double unevenness = 0;
      for (Index p = 0; p < support_.size(); ++p) {
        gradient_[p] = std::exchange(slack_[ids[p]], 0);
        unevenness = std::max(unevenness, std::abs(gradient_[p]));
      }
      if (barred >= 0) slack_[barred] = 0;
      result.residual = std::max(unevenness, -slack_.minCoeff()) / scale_;
      result.converged = result.residual <= options_.tol;
      if (result.converged || result.iterations >= options_.max_passes * m) break;
      // A violator is sure to enter only once the present support is at its own optimum.
      if (unevenness <= options_.tol * scale_) admit_violators();
      result.iterations += descend();
    }
    std::fill_n(c, m, 0.0);
    for (Index p = 0; p < support_.size(); ++p) c[support_.ids()[p]] = values_[p];
    return result;
  }

 private:
  /// H plus a multiple of normal normal', which is constant where c is feasible. That makes it
  /// definite on every support whose problem has one solution.
  [[nodiscard]] double curvature(Index i, Index j) const {
    return H_[i * stride_ + j] + scale_ * normal_[i] * normal_[j];
  }

  void add(Index id, double value) {
    const Index s = support_.size();
    for (Index p = 0; p < s; ++p) scratch_[p] = curvature(id, support_.ids()[p]);
    const double ridge = kRidge * scale_;
    support_.add(static_cast<int>(id), scratch_, curvature(id, id) + ridge, ridge);
    values_[s] = value;
  }

  /// Takes the positive entries of `c` as the support; without any, the best vertex.
  void start(const Eigen::Map<const Vector<double>>& linear, Index barred, const double* c) {
    support_.clear();
    double total = 0;
    double least_cost = std::numeric_limits<double>::infinity();
    Index best = -1;
    for (Index j = 0; j < normal_.size(); ++j) {
      if (j == barred) continue;
      if (c[j] > 0) add(j, c[j]), total += normal_[j] * c[j];
      const double cost = (H_[j * stride_ + j] / (2 * normal_[j]) - linear[j]) / normal_[j];
      if (normal_[j] > 0 && cost < least_cost) least_cost = cost, best = j;
    }
    require(best >= 0, "a row on the simplex needs an unknown that it may use");
    if (total > 0) {
      values_.head(support_.size()) /= total;
    } else {
      support_.clear();
      add(best, 1 / normal_[best]);
    }
  }

  void admit_violators() {
    violators_.clear();
    for (Index j = 0; j < slack_.size(); ++j) {
      if (slack_[j] < -options_.tol * scale_) violators_.emplace_back(slack_[j], j);
    }
    const Index count =
        std::min<Index>(std::ssize(violators_), kLeastAdmitted + support_.size() / kAdmittedShare);
    std::partial_sort(violators_.begin(), violators_.begin() + count, violators_.end());
    for (const auto& [slack, id] : std::span(violators_).first(count)) {
      gradient_[support_.size()] = slack;
      add(id, 0);
    }
  }

  /// Takes Newton steps within the constraint, dropping each unknown that reaches zero, until one
  /// is whole. Returns their number.
  Index descend() {
    for (Index steps = 1;; ++steps) {
      const Index s = support_.size();
      auto step = step_.head(s);
      auto normal = scratch_.head(s);
      for (Index p = 0; p < s; ++p) normal[p] = normal_[support_.ids()[p]];
      support_.solve(gradient_);
      step = -support_.direction();
      support_.solve(scratch_);
      const double correction = normal.dot(step) / normal.dot(support_.direction());
      step -= correction * support_.direction();

      double length = 1;
      Index blocking = -1;
      for (Index p = 0; p < s && s > 1; ++p) {
        if (values_[p] + length * step[p] < 0) length = -values_[p] / step[p], blocking = p;
      }
      values_.head(s) = (values_.head(s) + length * step).cwiseMax(0);
      values_.head(s) /= normal.dot(values_.head(s));
      if (blocking < 0) return steps;
      // Up to a multiple of the normal, a Newton step shrinks the gradient in proportion.
      gradient_.head(s) = (1 - length) * (gradient_.head(s) + correction * normal);
      support_.drop(blocking, step_);
      values_[blocking] = values_[s - 1];
      gradient_[blocking] = gradient_[s - 1];
    }
  }

  const Vector<double>& normal_;
  const SimplexOptions& options_;
  const double* H_ = nullptr;
  Index stride_ = 0;
  double scale_ = 1;
  Support support_;
  Vector<double> values_;  // By position in the support, as are gradient_ and step_.
  Vector<double> gradient_;
  Vector<double> slack_;  // By unknown: the gradient less its multiple of the normal.
  Vector<double> step_;
  Vector<double> scratch_;
  std::vector<std::pair<double, Index>> violators_;
};

}  // namespace

SimplexSolution simplex_qp(const ConstRef<double>& H, const ConstRef<double>& B,
                           const Vector<double>& normal, const ConstRef<double>& start,
                           const SimplexOptions& options) {
  const Index n = B.rows();
  const Index m = B.cols();
  const bool shared = H.rows() == m;
  require(m > 0 && H.cols() == m && (shared || H.rows() == n * m) && normal.size() == m,
          "H must be square, with a row for each column of B");
  require(start.size() == 0 || (start.rows() == n && start.cols() == m),
          "the start must have the shape of B");
  require(H.allFinite() && B.allFinite() && start.allFinite(), "H, B and the start must be finite");

  SimplexSolution solution{start.size() > 0 ? Matrix<double>(start) : Matrix<double>::Zero(n, m),
                           {}};
  std::vector<Convergence> endings(n);
  PerWorker<ActiveSet> solvers;
  Stage stage("Coding on the simplex", n);
  const double shared_scale = H.topRows(std::min(m, H.rows())).diagonal().lpNorm<Eigen::Infinity>();
  for_each_tile(n, tile_size_for(m * m), [&](Tile tile) {
    ActiveSet& solver = solvers.get(tile.worker, normal, options);
    for (Index i = tile.begin; i < tile.end; ++i) {
      const ConstRef<double> own = H.middleRows(shared ? 0 : i * m, m);
      const double scale = shared ? shared_scale : own.diagonal().maxCoeff();
      endings[i] =
          solver.solve(rows_of<double>(own), scale, B.row(i).data(),
                       options.zero_diagonal && i < m ? i : -1, &solution.coefficients(i, 0));
    }
    stage.advance(tile.size());
  });
  for (const Convergence& ending : endings) {
    Convergence& worst = solution.convergence;
    worst = {std::max(worst.iterations, ending.iterations),
             std::max(worst.residual, ending.residual), worst.converged && ending.converged};
  }
  return solution;
}

}  // namespace fastsc
