#pragma once

#include <cstdint>
#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

namespace fastsc::simd {

/// 64 rows of a set of rows.
using Word = std::uint64_t;
/// Kernels may go this many words past a row of marks, and this many ints past a list.
constexpr Index kCountPadding = 8;
/// Rows are tallied in groups of this many.
constexpr Index kTallyGroup = 16;

/// Counters for each bit of `words` words. Bit b of each is in the plane at `planes + b * words`.
struct Tally {
  Word* planes;
  Index n_planes;  ///< At least 4.
  Index words;     ///< A multiple of `kCountPadding`.
  Index used;      ///< Only this many of them must come out right.
};

template <Isa>
struct CountKernels {
  /// out = a & b, where `out` may be `a`.
  static void intersect(const Word* a, const Word* b, Index words, Word* out);
  static Index count_common(const Word* a, const Word* b, Index words);
  /// Lists the rows in both sets, and returns how many they are.
  static Index list_common(const Word* a, const Word* b, Index words, int* rows);
  /// Appends each row's number to `ends[b]`, where b < 64 is how far past `first_bit` its next mark
  /// is.
  static void deal_rows(const Word* marks, Index stride, Index first_bit, Index n_rows, int** ends);
  /// Adds the bits of each listed row of `marks` to the counters. The list is of whole groups.
  static void add_rows(const Word* marks, Index stride, const int* rows, Index n_rows,
                       const Tally& tally);
};

}  // namespace fastsc::simd
