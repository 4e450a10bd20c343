#pragma once

#include <fastsc/linalg/svd.hpp>
#include <fastsc/optimize/shrinker.hpp>
#include <span>
#include <vector>

namespace fastsc {

/// What a scalar penalty is summed over.
enum class Lift : std::uint8_t {
  entries,
  rows,             ///< Their Euclidean norms.
  columns,          ///< Their Euclidean norms.
  singular_values,  ///< Falling, so their weights must not fall.
  simplex,          ///< No sum, but a constraint: each row is non-negative and adds up to 1.
};

/// GCC 12 miscompiles this constructor as the default of a member of a template.
inline Matrix<bool> empty_mask() { return {}; }

/// weight * sum_k weights_k f(part k of a matrix), with some entries held at zero.
template <class T>
struct Penalty {
  Shrinker shrinker = {};
  Lift lift = Lift::entries;
  double weight = 1;
  Matrix<T> weights = {};  ///< Empty, or one for each part: the matrix's shape, else a single row.
  bool zero_diagonal = false;
  Matrix<bool> forbidden = empty_mask();  ///< Empty, or true where an entry must be zero.
};

/// argmin step * penalty(X) + |X - V|^2 / 2, for matrices V of one shape.
template <class T>
class Prox {
 public:
  Prox(const Penalty<T>& penalty, double step, Index rows, Index cols);

  /// Whether `apply_to_row` may be used.
  [[nodiscard]] bool separates_rows() const;
  /// In place. Safe from several threads.
  void apply_to_row(Index i, std::span<T> row) const;
  /// In place. `triplets` carries the warm start of a singular value penalty from call to call.
  void apply(Matrix<T>& V, Svd<T>& triplets, double svd_tol) const;

 private:
  /// The operator between two neighbouring knots, as a parabola on [0, 1].
  struct Segment {
    float start;  ///< Negative if no parabola fits.
    float rise;
    float bend;
  };

  void tabulate();
  void mask(Index i, std::span<T> row, T filler) const;
  void shrink_entries(Index i, std::span<T> row) const;
  void shrink_columns(Matrix<T>& V) const;
  [[nodiscard]] double shrink_part(Index k, double size) const;

  const Penalty<T>& penalty_;
  double t_;
  std::vector<Segment> table_;
};

/// The same in one call.
template <class T>
Matrix<T> prox(const Penalty<T>& penalty, Matrix<T> V, double step = 1);

}  // namespace fastsc
