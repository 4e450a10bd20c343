#include "search/screen_kernels.hpp"

#include "simd/vec.hpp"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace fastsc::simd {
namespace {

using Ints = Vec<std::int32_t>;
using Floats = Vec<float>;
constexpr Index kWidth = kLanes<float>;
// Covers the rounding of the bias and of the sum that it enters.
constexpr float kBiasMargin = 1e-6F;

/// sum += a.low * b.low + a.high * b.high, each lane holding two 16-bit numbers.
inline void add_pair_products(Ints& sum, Ints a, Ints b) {
#if defined(__x86_64__)
  // Assembly, because compilers reorder the intrinsics until the twelve sums no longer fit the
  // registers.
  [[maybe_unused]] Ints product;
  if constexpr (kIsa == Isa::avx512) {
    asm("vpdpwssd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  } else if constexpr (kIsa == Isa::avx2) {
    asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+x"(sum), "=&x"(product) : "x"(a), "x"(b));
  } else {
    asm("movdqa %2, %1\n\tpmaddwd %3, %1\n\tpaddd %1, %0"
        : "+x"(sum), "=&x"(product)
        : "x"(a), "x"(b));
  }
#else
  sum += ((a << 16) >> 16) * ((b << 16) >> 16) + (a >> 16) * (b >> 16);
#endif
}

/// Bit l is set where lane l of `v` exceeds `threshold`.
template <class V>
inline unsigned lanes_above(V v, float threshold) {
  const V level = broadcast(threshold);
#if defined(__x86_64__)
  if constexpr (sizeof(V) == 64) {
    return _mm512_cmp_ps_mask(v, level, _CMP_GT_OQ);
  } else if constexpr (sizeof(V) == 32) {
    return _mm256_movemask_ps(reinterpret_cast<V>(v > level));
  } else {
    return _mm_movemask_ps(reinterpret_cast<V>(v > level));
  }
#else
  unsigned bits = 0;
  for (unsigned lane = 0; lane < kWidth; ++lane) bits |= unsigned{v[lane] > level[lane]} << lane;
  return bits;
#endif
}

inline Floats magnitude(Floats v) {
  return reinterpret_cast<Floats>(reinterpret_cast<Ints>(v) & 0x7fffffff);
}

/// Lists those of the `kWidth` atoms from `first` whose upper bound beats the threshold.
inline void shortlist(const ScreenAtoms& atoms, Index first, Floats products, Floats slack,
                      Shortlist& list) {
  if (atoms.absolute) products = magnitude(products);
  const Floats scale = load(atoms.lengths + first) * list.weight;
  const Floats bias = load(atoms.biases + first);
  const Floats upper = (products + slack) * scale - bias * (1 - kBiasMargin);
  unsigned hits = lanes_above(upper, list.threshold);
  if (hits == 0) [[likely]]
    return;
  const Floats lower = (products - slack) * scale - bias * (1 + kBiasMargin);
  int size = list.size;
  for (; hits != 0; hits &= hits - 1) {
    const int lane = __builtin_ctz(hits);
    list.ids[size] = static_cast<int>(first) + lane;
    list.upper[size] = upper[lane];
    list.lower[size] = lower[lane];
    size += static_cast<int>(first + lane != list.skip);
  }
  list.size = size;
}

/// The products of kQueryGroup queries with two registers of atoms.
__attribute__((noinline)) void multiply_tile(const std::int16_t* atoms, const std::int16_t* queries,
                                             Index pairs, Ints (&out)[kQueryGroup][2]) {
  Ints sums[kQueryGroup][2] = {};
  for (Index pair = 0; pair < pairs; ++pair, atoms += 2 * kPanelAtoms, queries += 2 * kQueryGroup) {
    const auto left = reinterpret_cast<Ints>(load(atoms));
    const auto right = reinterpret_cast<Ints>(load(atoms + 2 * kWidth));
#pragma GCC unroll 6
    for (int q = 0; q < kQueryGroup; ++q) {
      std::int32_t both = 0;
      std::memcpy(&both, queries + 2 * q, sizeof both);
      const Ints query = broadcast(both);
      add_pair_products(sums[q][0], left, query);
      add_pair_products(sums[q][1], right, query);
    }
  }
#pragma GCC unroll 6
  for (int q = 0; q < kQueryGroup; ++q) {
    out[q][0] = sums[q][0];
    out[q][1] = sums[q][1];
  }
}

int count_at_least(const float* values, int size, float level) {
  int count = 0;
  for (int p = 0; p < size; ++p) count += static_cast<int>(values[p] >= level);
  return count;
}

}  // namespace

template <Isa isa>
void ScreenKernels<isa>::scan(const ScreenAtoms& shared_atoms, Index begin, Index end,
                              const std::int16_t* queries, Shortlist* lists, Index count) {
  const ScreenAtoms atoms = shared_atoms;  // A copy cannot alias the lists.
  const Floats slack = broadcast(atoms.slack);
  for (Index first = begin; first < end; first += 2 * kWidth) {
    const Index in_panel = first % kPanelAtoms;
    const std::int16_t* packed = atoms.panels + 2 * ((first - in_panel) * atoms.pairs + in_panel);
    for (Index group = 0; group < count; group += kQueryGroup) {
      Ints sums[kQueryGroup][2];
      multiply_tile(packed, queries + 2 * group * atoms.pairs, atoms.pairs, sums);
      for (Index q = 0; q < kQueryGroup && group + q < count; ++q) {
        for (Index half = 0; half < 2; ++half) {
          shortlist(atoms, first + half * kWidth, __builtin_convertvector(sums[q][half], Floats),
                    slack, lists[group + q]);
        }
      }
    }
  }
}

template <Isa isa>
void ScreenKernels<isa>::scan_products(const ScreenAtoms& atoms, Index begin, Index end,
                                       const float* products, Shortlist& list) {
  for (Index first = begin; first < end; first += kWidth) {
    const Floats v = load(products + first);
    shortlist(atoms, first, v, v != 0 ? broadcast(atoms.slack) : Floats{}, list);
  }
}

template <Isa isa>
void ScreenKernels<isa>::tighten(Shortlist& list, int wanted) {
  // Bisection on vectorised counts is several times faster than a selection with its branches.
  constexpr int kMaxHalvings = 24;
  const int size = list.size;
  if (size <= wanted) return;
  float low = list.lower[0];
  float high = low;
  for (int p = 1; p < size; ++p) {
    low = list.lower[p] < low ? list.lower[p] : low;
    high = list.lower[p] > high ? list.lower[p] : high;
  }
  if (wanted == 1) low = high;
  for (int halving = 0; halving < kMaxHalvings && low < high; ++halving) {
    const float middle = 0.5F * (low + high);
    const int count = count_at_least(list.lower, size, middle);
    (count >= wanted ? low : high) = middle;
    if (count >= wanted && count <= wanted + wanted / 16) break;
  }
  if (low < list.threshold) return;
  list.threshold = low;
  int kept = 0;
  for (int p = 0; p < size; ++p) {
    const float upper = list.upper[p];
    list.ids[kept] = list.ids[p];
    list.lower[kept] = list.lower[p];
    list.upper[kept] = upper;
    kept += static_cast<int>(upper >= low);
  }
  list.size = kept;
}

template struct ScreenKernels<kIsa>;

}  // namespace fastsc::simd
