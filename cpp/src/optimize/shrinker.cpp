#include <algorithm>
#include <cmath>
#include <fastsc/optimize/shrinker.hpp>

#include "optimize/closed_forms.hpp"

namespace fastsc {
namespace {

constexpr int kMaxNewtonSteps = 100;

struct Taylor {
  double value;
  double slope;
  double curvature;
};

Taylor expand(const Shrinker& f, double x) {
  if (f.shape == Shape::laplace) {
    const double decay = std::exp(-x / f.epsilon);
    return {1 - decay, decay / f.epsilon, -decay / (f.epsilon * f.epsilon)};
  }
  if (f.shape == Shape::logdet) {
    const double q = 1 + x * x;
    return {std::log1p(x * x), 2 * x / q, 2 * (1 - x * x) / (q * q)};
  }
  if (f.shape == Shape::slp) {
    const double q = x * x + f.epsilon * f.epsilon;
    const double value = std::pow(q, f.p / 2);
    const double factor = f.p * value / q;
    return {value, factor * x, factor * (f.epsilon * f.epsilon + (f.p - 1) * x * x) / q};
  }
  if (x == 0) return {};
  const double power = std::pow(x, f.p);
  const Taylor lp{power, f.p * power / x, f.p * (f.p - 1) * power / (x * x)};
  if (f.shape == Shape::lp) return lp;
  const double slope = lp.slope / (1 + power);
  return {std::log1p(power), slope, lp.curvature / (1 + power) - slope * slope};
}

/// Newton's method on x + t f'(x) = a. Each f' is concave near 0, if at all, and convex after, so
/// the runs from 0 and from a reach every local minimum. One that finds no root returns 0.
double stationary_point(const Shrinker& f, double a, double t, double x) {
  for (int step = 0; step < kMaxNewtonSteps; ++step) {
    const Taylor at = expand(f, x);
    const double rise = 1 + t * at.curvature;
    const double change = (x + t * at.slope - a) / rise;
    if (!(rise > 0 && change < x)) return 0;
    x -= change;
    if (std::abs(change) <= 1e-9 * x) break;
  }
  return x;
}

}  // namespace

double Shrinker::operator()(double v, double t) const {
  if (has_closed_form()) {
    return with_closed_form(shape, p, [&](auto formula) { return formula(v, t); });
  }
  const double a = std::abs(v);
  if (t == 0 || a == 0) return v;
  if (std::isinf(t)) return 0;
  const auto cost = [&](double x) { return t * expand(*this, x).value + (x - a) * (x - a) / 2; };
  const bool smooth = shape == Shape::slp || shape == Shape::logdet;
  const double low = smooth ? stationary_point(*this, a, t, 0) : 0;
  const double high = stationary_point(*this, a, t, a);
  return std::copysign(high > 0 && cost(high) < cost(low) ? high : low, v);
}

double Shrinker::dead_zone(double t) const {
  if (shape == Shape::soft || shape == Shape::nonneg || shape == Shape::firm) return t;
  if (shape == Shape::ridge || shape == Shape::slp || shape == Shape::logdet || t == 0) return 0;
  // The result grows with the argument, so bisection finds where it leaves 0.
  double low = 0;
  double high = 1;
  while (std::isfinite(high) && (*this)(high, t) == 0) high *= 2;
  for (int step = 0; step < 40; ++step) {
    const double middle = (low + high) / 2;
    ((*this)(middle, t) == 0 ? low : high) = middle;
  }
  return low;
}

}  // namespace fastsc
