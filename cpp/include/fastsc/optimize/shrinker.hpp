#pragma once

#include <cstdint>

namespace fastsc {

/// Scalar penalties f(x), for x >= 0. All but `nonneg` are even.
enum class Shape : std::uint8_t {
  soft,     ///< x
  nonneg,   ///< x, and infinite below 0
  ridge,    ///< x^2 / 2
  hard,     ///< 1 unless x = 0
  firm,     ///< x - p x^2 / (2 t), flat past t / p: the minimax concave penalty, 0 <= p <= 1
  lp,       ///< x^p, 0 < p <= 1
  logp,     ///< log(1 + x^p), 0 < p <= 1
  laplace,  ///< 1 - exp(-x / epsilon)
  slp,      ///< (x^2 + epsilon^2)^(p / 2), 0 < p <= 1
  logdet,   ///< log(1 + x^2)
};

/// The proximal operator of a scalar penalty.
struct Shrinker {
  Shape shape = Shape::soft;
  double p = 1;
  double epsilon = 1;

  /// argmin t f(x) + (x - v)^2 / 2: the global minimum, also where f is not convex.
  [[nodiscard]] double operator()(double v, double t) const;
  /// A magnitude at or under which the result is 0.
  [[nodiscard]] double dead_zone(double t) const;
  [[nodiscard]] bool has_closed_form() const { return shape <= Shape::firm; }
};

}  // namespace fastsc
