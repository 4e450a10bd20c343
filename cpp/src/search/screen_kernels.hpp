#pragma once

#include <cstdint>
#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

namespace fastsc::simd {

/// Vectors are scaled to this length and rounded to 16 bits. By Cauchy-Schwarz their products then
/// fit 32 bits, and the processor multiplies twice as many of them per cycle as it does floats.
constexpr double kQuantumLength = 32000;
/// Atoms are packed in panels of this many, as [pair of columns][atom][2].
constexpr Index kPanelAtoms = 32;
/// The queries' storage is padded to a multiple of this many.
constexpr Index kQueryGroup = 6;

/// With p the product of an atom and a query at quantum length, their score lies within
/// (p +- slack) * length * weight - bias.
struct ScreenAtoms {
  const std::int16_t* panels;
  const float* lengths;
  const float* biases;  ///< Infinite for padding.
  Index pairs;          ///< Half the number of columns, rounded up.
  float slack;
  bool absolute;  ///< Whether p is replaced by |p|.
};

/// The atoms that may score above a query's threshold, with bounds on their scores.
struct Shortlist {
  float weight;
  float threshold;
  int skip;  ///< An atom that is never listed.
  int size;
  int* ids;
  float* upper;
  float* lower;
};

template <Isa>
struct ScreenKernels {
  /// Extends each query's list from atoms [begin, end), which must be whole panels.
  static void scan(const ScreenAtoms& atoms, Index begin, Index end, const std::int16_t* queries,
                   Shortlist* lists, Index count);
  /// The same for one query whose products are given. A product of zero is taken as exact.
  static void scan_products(const ScreenAtoms& atoms, Index begin, Index end, const float* products,
                            Shortlist& list);
  /// Raises the threshold as far as `wanted` atoms surely reach, and drops those that cannot.
  static void tighten(Shortlist& list, int wanted);
};

}  // namespace fastsc::simd
