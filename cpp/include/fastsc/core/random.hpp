#pragma once

#include <cmath>
#include <cstdint>
#include <fastsc/core/index.hpp>
#include <numbers>

namespace fastsc {

/// SplitMix64. Unlike <random>'s distributions it gives the same numbers on every platform, and it
/// is free to seed, so each task takes its own stream and results do not depend on threads.
class Random {
 public:
  explicit Random(std::uint64_t seed, Index stream = 0)
      : state_(mix(mix(seed) + static_cast<std::uint64_t>(stream))) {}

  std::uint64_t bits() { return mix(state_ += 0x9e3779b97f4a7c15U); }
  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  /// In [0, count).
  Index below(Index count) { return static_cast<Index>(uniform() * static_cast<double>(count)); }
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  static constexpr std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30U)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27U)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31U);
  }

 private:
  std::uint64_t state_;
};

}  // namespace fastsc
