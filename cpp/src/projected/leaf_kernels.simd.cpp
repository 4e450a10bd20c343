#include "projected/leaf_kernels.hpp"

#include "simd/vec.hpp"

namespace fastsc::simd {
namespace {

using V = Vec<double>;
constexpr Index kWidth = kLanes<double>;
constexpr Index kRegisters = kLeafRows / kWidth;

V larger(V a, V b) { return a > b ? a : b; }

/// Bit p tells whether lane p of the `kCount` registers is at most `limit`.
template <Index kCount>
LeafMask at_most(const V* values, double limit) {
  Vec<std::int64_t> bit;
  for (Index lane = 0; lane < kWidth; ++lane) bit[lane] = std::int64_t{1} << lane;
  Vec<std::int64_t> bits = {};
  for (Index r = 0; r < kCount; ++r) bits |= (values[r] <= limit) & (bit << (r * kWidth));
  return static_cast<LeafMask>(sum_lanes<std::int64_t>(bits));
}

}  // namespace

template <Isa isa>
LeafMask LeafKernels<isa>::within(const double* leaf, Index cols, const double* point,
                                  double radius) {
  constexpr Index kColumnsPerLook = 16;  // Between looks at whether any row is still in range.
  V sums[kRegisters] = {};
  for (Index j = 0; j < cols; ++j, leaf += kLeafRows) {
    for (Index r = 0; r < kRegisters; ++r) {
      const V gap = load(leaf + r * kWidth) - point[j];
      sums[r] += gap * gap;
    }
    if ((j + 1) % kColumnsPerLook == 0 && at_most<kRegisters>(sums, radius) == 0) return 0;
  }
  return at_most<kRegisters>(sums, radius);
}

template <Isa isa>
LeafMask LeafKernels<isa>::reaching(const double* leaf, Index cols, const double* box, double outer,
                                    double inner, LeafMask& whole) {
  constexpr Index kGroup = 4;
  LeafMask some = 0;
  whole = 0;
  for (Index first = 0; first < kLeafRows; first += kGroup * kWidth) {
    V nearest[kGroup] = {};
    V farthest[kGroup] = {};
    for (Index j = 0; j < cols; ++j) {
      for (Index r = 0; r < kGroup; ++r) {
        const V x = load(leaf + j * kLeafRows + first + r * kWidth);
        const V below = box[j] - x;
        const V above = x - box[cols + j];
        const V gap = larger(larger(below, above), V{});
        const V span = below < above ? below : above;
        nearest[r] += gap * gap;
        farthest[r] += span * span;
      }
    }
    some |= at_most<kGroup>(nearest, outer) << first;
    whole |= at_most<kGroup>(farthest, inner) << first;
  }
  return some;
}

template struct LeafKernels<kIsa>;

}  // namespace fastsc::simd
