#pragma once

#include <fastsc/optimize/prox.hpp>
#include <optional>
#include <vector>

namespace fastsc {

/// Samples X to be written as C D, with the dictionary given by its thin SVD,
/// D = basis diag(values) directions.
template <class T>
struct DataTerm {
  /// Empty for the row-space reduction: the unknown is then Z in C = Z basis'.
  Matrix<T> basis = {};
  Vector<T> values;
  /// Empty if the loss is blind to rotations of the features.
  Matrix<T> directions = {};
  /// X; or X directions', where `directions` is left out.
  Matrix<T> samples;
  /// The norm of each sample's part outside the directions left out. Empty for zeros.
  Vector<T> outside = {};
  /// Rows of C add up to 1. The mean of D must have been taken from D and X.
  bool affine = false;
};

/// Losses on E = X - C D. The first three are minimised within the step for C, which keeps the
/// conditioning of D out of the iteration count.
enum class Loss : std::uint8_t {
  squares,    ///< weight |E|^2 / 2
  row_norms,  ///< weight * sum of the norms of E's rows
  exact,      ///< E = 0
  split,      ///< The last penalty, on a copy of E.
};

/// How the coupling mu of one copy moves.
struct Schedule {
  double mu = 1;
  /// The factor per iteration. Zero balances the residuals instead, as convex problems want.
  double growth = 0;
  double max_mu = 1e10;
};

struct AdmmOptions {
  Loss loss = Loss::squares;
  double loss_weight = 1;
  /// On the relative primal residuals, and the dual ones of copies whose mu is balanced.
  double tol = 1e-3;
  double relaxation = 1;  ///< In (0, 2). Convex problems converge fastest near 1.7.
};

/// min loss(X - C D) + sum_j penalty_j(C), by ADMM with one copy of C for each penalty.
template <class T>
class Admm {
 public:
  /// A copy of C or E. Everything in it may be changed between steps, except the shapes.
  struct Copy {
    Penalty<T> penalty;
    Schedule schedule = {};
    Matrix<T> value = {};
    Matrix<T> multiplier = {};
    /// If positive, each step first sets the entries' weights to 1 / (|value| + reweighting).
    double reweighting = 0;
  };

  Admm(DataTerm<T> data, std::vector<Copy> copies, const AdmmOptions& options);

  /// Steps until the residual is under the tolerance, or `max_iter` times.
  Convergence solve(Index max_iter);
  void step();

  // A step is `update_code`, `update_copy` for each copy, then `finish_step`.
  void update_code();
  /// `given` stands in for the penalty's proximal operator at `prox_input(j)`, with step 1 / mu.
  void update_copy(Index j, const Matrix<T>* given = nullptr);
  void finish_step();
  [[nodiscard]] Matrix<T> prox_input(Index j) const;

  /// Goes on with other samples or another dictionary. C and E must keep their shapes.
  void set_data(DataTerm<T> data);
  [[nodiscard]] Matrix<T>& code() { return code_; }
  [[nodiscard]] Copy& copy(Index j) { return copies_.at(j); }
  [[nodiscard]] const Convergence& convergence() const { return convergence_; }

 private:
  struct History {
    double primal = 0;
    double dual = 0;
    double imbalance = 0;  // Sum of log(primal / dual) since mu was last reviewed.
    Index changes = 0;
    Svd<T> triplets;
  };

  /// The step for C as C = anchor mix + constant, which holds while the coupling stands still.
  struct Shortcut {
    double coupling = 0;
    Index steady_steps = 0;
    Matrix<T> mix;
    Matrix<T> constant;
  };

  [[nodiscard]] bool is_error(Index j) const;
  [[nodiscard]] Vector<T> gain(double ridge) const;
  void review_shortcut(double coupling);
  void update_rows(Index begin, Index count, double coupling);
  void fit_rows(Index begin, Index count, double coupling);
  void write_prox_input(Index j, Index row, T* out) const;

  DataTerm<T> data_;
  std::vector<Copy> copies_;
  AdmmOptions options_;
  std::vector<History> history_;
  Matrix<T> code_;
  Matrix<T> misfit_;      // X - C D, for a split loss.
  Vector<double> ridge_;  // For `row_norms`, the ridge that each row's problem is equivalent to.
  Shortcut shortcut_;
  double data_norm_ = 0;
  Convergence convergence_{0, std::numeric_limits<double>::infinity(), false};
};

}  // namespace fastsc
