#pragma once

#include <cstddef>

namespace fastsc {

/// Sizes and offsets. The same type as Eigen::Index, for code that must not include Eigen.
using Index = std::ptrdiff_t;

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace fastsc
