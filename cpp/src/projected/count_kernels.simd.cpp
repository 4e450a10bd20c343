#include "projected/count_kernels.hpp"

#include "simd/vec.hpp"

namespace fastsc::simd {
namespace {

constexpr Index kCachedWords = Index{1} << 17;  // A MiB.

/// Adds 2^kLevel rows to the lowest planes by carry-save adders, and returns the carry out of them.
template <int kLevel>
inline Vec<Word> add_group(const Word* marks, Index stride, const int* rows, Vec<Word>* planes) {
  if constexpr (kLevel == 0) {
    return load(marks + *rows * stride);
  } else {
    const Vec<Word> a = add_group<kLevel - 1>(marks, stride, rows, planes);
    const Vec<Word> b = add_group<kLevel - 1>(marks, stride, rows + (1 << (kLevel - 1)), planes);
    const Vec<Word> c = planes[kLevel - 1];
    planes[kLevel - 1] = a ^ b ^ c;
    return (a & b) | ((a | b) & c);
  }
}

}  // namespace

template <Isa isa>
void CountKernels<isa>::intersect(const Word* a, const Word* b, Index words, Word* out) {
  Index w = 0;
  for (; w + kLanes<Word> <= words; w += kLanes<Word>) store(out + w, load(a + w) & load(b + w));
  for (; w < words; ++w) out[w] = a[w] & b[w];
}

template <Isa isa>
Index CountKernels<isa>::count_common(const Word* a, const Word* b, Index words) {
  Index count = 0;
#pragma GCC unroll 4
  for (Index w = 0; w < words; ++w) count += __builtin_popcountll(a[w] & b[w]);
  return count;
}

template <Isa isa>
Index CountKernels<isa>::list_common(const Word* a, const Word* b, Index words, int* rows) {
  constexpr Word kLastBit = Word{1} << 63U;
  int* end = rows;
  for (Index w = 0; w < words; ++w) {
    Word word = a[w] & b[w];
    int* out = end;
    end += __builtin_popcountll(word);
    // Three at a time, wanted or not: a branch on each bit would be mispredicted.
    do {
      for (int step = 0; step < 3; ++step, word &= word - 1) {
        *out++ = static_cast<int>(64 * w) + __builtin_ctzll(word | kLastBit);
      }
    } while (word != 0);
  }
  return end - rows;
}

template <Isa isa>
void CountKernels<isa>::deal_rows(const Word* marks, Index stride, Index first_bit, Index n_rows,
                                  int** ends) {
  marks += first_bit / 64;
  const Index shift = first_bit % 64;
  for (int row = 0; row < n_rows; ++row) {
    const Word* at = marks + row * stride;
    *ends[__builtin_ctzll((at[0] >> shift) | (at[1] << 1U << (63 - shift)))]++ = row;
  }
}

template <Isa isa>
void CountKernels<isa>::add_rows(const Word* marks, Index stride, const int* rows, Index n_rows,
                                 const Tally& tally) {
  constexpr int kLevels = 4;
  static_assert(kTallyGroup == 1 << kLevels);
  const bool far = rows[n_rows - 1] * stride > kCachedWords;
  const auto [planes, n_planes, words, used] = tally;
  for (const int* group = rows; group != rows + n_rows; group += kTallyGroup) {
    const int* later = rows + n_rows - group > 2 * kTallyGroup ? group + 2 * kTallyGroup : group;
    for (Index p = 0; far && p < kTallyGroup; ++p) {  // The rows are too scattered to be foreseen.
      __builtin_prefetch(marks + later[p] * stride);
      __builtin_prefetch(marks + later[p] * stride + used - 1);
    }
    for (Index w = 0; w < used; w += kLanes<Word>) {
      Vec<Word> low[kLevels];
      for (int b = 0; b < kLevels; ++b) low[b] = load(planes + b * words + w);
      Vec<Word> carry = add_group<kLevels>(marks + w, stride, group, low);
      for (int b = 0; b < kLevels; ++b) store(planes + b * words + w, low[b]);
      for (Index b = kLevels; b < n_planes; ++b) {
        const Vec<Word> plane = load(planes + b * words + w);
        store(planes + b * words + w, plane ^ carry);
        carry &= plane;
      }
    }
  }
}

template struct CountKernels<kIsa>;

}  // namespace fastsc::simd
