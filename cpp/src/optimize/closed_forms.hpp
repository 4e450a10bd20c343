#pragma once

#include <fastsc/optimize/shrinker.hpp>

namespace fastsc {
namespace {  // Unnamed, since *.simd.cpp files include this.

/// Calls `use(formula)`, where `formula(v, t)` is the shape's proximal operator on scalars and on
/// registers alike.
template <class T, class Use>
auto with_closed_form(Shape shape, T p, const Use& use) {
  const auto soft = [](auto v, auto t) { return v > t ? v - t : (v < -t ? v + t : decltype(v){}); };
  switch (shape) {
    case Shape::nonneg:
      return use([](auto v, auto t) { return v > t ? v - t : decltype(v){}; });
    case Shape::ridge:
      return use([](auto v, auto t) { return v / (1 + t); });
    case Shape::hard:
      return use([](auto v, auto t) { return v * v > 2 * t ? v : decltype(v){}; });
    case Shape::firm:
      return use([soft, stretch = p < 1 ? 1 / (1 - p) : T(1e30)](auto v, auto t) {
        const auto stretched = soft(v, t) * stretch;
        return stretched * stretched < v * v ? stretched : v;
      });
    default:
      return use(soft);
  }
}

}  // namespace
}  // namespace fastsc
