#pragma once

#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

namespace fastsc::simd {

/// Points are packed in panels of this many, as [column][point]. With one point in each lane,
/// distances and their minimum need no work across lanes, however few the columns.
constexpr Index kPanelPoints = 32;

template <class T>
struct PointsAndCentres {
  const T* panels;
  const T* centres;
  Index cols;
  Index n_centres;
  Index begin;  ///< The points, in whole panels.
  Index end;
};

template <Isa, class T>
struct DistanceKernels {
  /// out[c * stride + i] = min(limit[i], squared distance from point i to centre c)
  static void capped_distances(const PointsAndCentres<T>& job, const T* limit, T* out,
                               Index stride);
  /// Each point's nearest centre, the lowest of equals, and the squared distance to it.
  static void nearest(const PointsAndCentres<T>& job, int* labels, T* distances);
};

}  // namespace fastsc::simd
