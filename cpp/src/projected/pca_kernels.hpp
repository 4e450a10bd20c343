#pragma once

#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

namespace fastsc::simd {

/// Eigenproblems solved side by side, one in each lane.
constexpr Index kEigenBatch = 16;

/// `stride` is a multiple of 4.
template <Isa>
struct PcaKernels {
  /// out[p] = points[positions[p]] - origin, and sum += out[p].
  static void gather_offsets(const double* points, Index stride, const int* positions, Index count,
                             const double* origin, double* out, double* sum);
  /// Adds rows' rows to the lower triangle of the square `scatter`; the rest of it is undefined.
  static void add_scatter(const double* rows, Index count, Index stride, double* scatter);
  /// total += values
  static void add(const double* values, Index count, double* total);
  /// Diagonalises symmetric matrices of trace 1 by Jacobi rotations. Entry (i, j <= i) of matrix b
  /// is A[(i * order + j) * kEigenBatch + b]. Row i of `vectors`, laid out alike, belongs to (i,
  /// i).
  static void diagonalize(double* A, Index order, double* vectors);
};

}  // namespace fastsc::simd
