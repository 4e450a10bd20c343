#include <algorithm>
#include <cmath>
#include <fastsc/core/index.hpp>
#include <fastsc/projected/dip.hpp>
#include <stdexcept>

namespace fastsc {
namespace {

/// The convex minorant of the points (x[j], y[j]) on every prefix, or, with `step` -1, their
/// concave majorant on every suffix: each point links to the vertex before it on its own hull.
class Hulls {
 public:
  Hulls(const std::vector<double>& x, const double* y, Index step)
      : x_(x), y_(y), step_(step), link_(x.size()) {
    const Index first = step > 0 ? 0 : std::ssize(x) - 1;
    link_[first] = first;
    for (Index j = first + step; j >= 0 && j < std::ssize(x); j += step) {
      Index v = j - step;
      while (v != first && (y[v] - chord(link_[v], j, v)) * step >= 0) v = link_[v];
      link_[j] = v;
    }
  }

  /// Writes the hull's height from `from` back to its vertex `to`, and returns its vertices there.
  std::vector<Index> trace(Index from, Index to, std::vector<double>& height) const {
    std::vector<Index> vertices{from};
    height[from] = y_[from];
    for (Index v = from; (v - to) * step_ > 0; v = vertices.back()) {
      const Index next = (link_[v] - to) * step_ > 0 ? link_[v] : to;
      for (Index j = next; j != v; j += step_) height[j] = chord(next, v, j);
      vertices.push_back(next);
    }
    return vertices;
  }

 private:
  [[nodiscard]] double chord(Index a, Index b, Index at) const {
    return y_[a] + (y_[b] - y_[a]) * ((x_[at] - x_[a]) / (x_[b] - x_[a]));
  }

  const std::vector<double>& x_;
  const double* y_;
  Index step_;
  std::vector<Index> link_;
};

double p_value(double dip, double n) {
  const double e = std::exp(6.5 - dip * (17.30784 * std::sqrt(n) + 12.04918));
  return 1 - 1 / (0.6 * std::pow(1 + 1.6 * e, 0.625) + 0.4 * std::pow(1 + 0.2 * e, 5));
}

}  // namespace

DipTest dip_test(std::vector<double> values) {
  if (values.empty() || !std::ranges::all_of(values, [](double v) { return std::isfinite(v); })) {
    throw std::invalid_argument("the dip test needs finite values, and at least one");
  }
  std::ranges::sort(values);
  // At the distinct value x[j], the count of values jumps from below[j] to below[j + 1].
  std::vector<double> x;
  std::vector<double> below;
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (i > 0 && values[i] == values[i - 1]) continue;
    x.push_back(values[i]);
    below.push_back(static_cast<double>(i));
  }
  const auto n = static_cast<double>(values.size());
  below.push_back(n);

  const Hulls convex(x, below.data(), 1);
  const Hulls concave(x, below.data() + 1, -1);
  std::vector<double> floor(x.size());
  std::vector<double> ceiling(x.size());
  Index low = 0;
  Index high = std::ssize(x) - 1;
  double misfit = 0;  // Twice the dip outside the modal interval [low, high], in counts.
  std::array triangle{x[0], x[0], x[0]};
  double rise = 0;
  const auto consider = [&](double candidate, Index a, Index j, Index b, double candidate_rise) {
    if (candidate <= misfit) return;
    misfit = candidate;
    triangle = {x[a], x[j], x[b]};
    rise = candidate_rise;
  };
  while (low < high) {
    const std::vector<Index> floor_vertices = convex.trace(high, low, floor);       // Falling.
    const std::vector<Index> ceiling_vertices = concave.trace(low, high, ceiling);  // Rising.
    const auto gap = [&](Index j) { return ceiling[j] - floor[j]; };
    const Index widest = std::ranges::max(
        {std::ranges::max(floor_vertices, {}, gap), std::ranges::max(ceiling_vertices, {}, gap)},
        {}, gap);
    if (gap(widest) <= misfit) break;
    const Index new_low = *std::ranges::lower_bound(floor_vertices, widest, std::greater());
    const Index new_high = *std::ranges::lower_bound(ceiling_vertices, widest);
    for (auto a = floor_vertices.rbegin(); low < new_low; ++low) {
      if (a[1] == low) ++a;
      consider(below[low + 1] - floor[low], a[0], low, a[1], below[a[0]] - below[a[1]]);
    }
    for (auto b = ceiling_vertices.rbegin(); high > new_high; --high) {
      if (b[1] == high) ++b;
      consider(ceiling[high] - below[high], b[1], high, b[0], below[b[0] + 1] - below[b[1] + 1]);
    }
  }
  const double dip = misfit / (2 * n);
  return {dip, p_value(dip, n), x[low], x[high], triangle, rise / (2 * n)};
}

}  // namespace fastsc
