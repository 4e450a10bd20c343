#pragma once

#include <cstdint>
#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

namespace fastsc::simd {

constexpr Index kLeafRows = 32;
/// One bit for each row of a leaf.
using LeafMask = std::uint32_t;

/// A leaf is stored by columns: `kLeafRows` values for each of `cols`. A box is `cols` lows, then
/// `cols` highs. All radii are squared.
template <Isa>
struct LeafKernels {
  static LeafMask within(const double* leaf, Index cols, const double* point, double radius);
  /// The rows within `outer` of some of the box; `whole` gets those within `inner` of all of it.
  static LeafMask reaching(const double* leaf, Index cols, const double* box, double outer,
                           double inner, LeafMask& whole);
};

}  // namespace fastsc::simd
