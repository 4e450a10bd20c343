#include "cluster/distance_kernels.hpp"

#include "simd/vec.hpp"

namespace fastsc::simd {
namespace {

constexpr int kRegisters = 2;

/// Calls `consume(centre, register, squared distances)` for kCentres centres and two registers of
/// points. Subtracting first costs little, and stays accurate far from the origin.
template <int kCentres, class T, class Consume>
inline void visit_group(const PointsAndCentres<T>& job, const T* points, Index first,
                        const Consume& consume) {
  Vec<T> sums[kCentres][kRegisters] = {};
  const T* centres = job.centres + first * job.cols;
  for (Index j = 0; j < job.cols; ++j, points += kPanelPoints) {
    for (int c = 0; c < kCentres; ++c) {
      for (int r = 0; r < kRegisters; ++r) {
        const Vec<T> difference = load(points + r * kLanes<T>) - centres[c * job.cols + j];
        sums[c][r] += difference * difference;
      }
    }
  }
  for (int c = 0; c < kCentres; ++c) {
    for (int r = 0; r < kRegisters; ++r) consume(first + c, r, sums[c][r]);
  }
}

template <class T, class Consume>
inline void visit_centres(const PointsAndCentres<T>& job, Index first_point,
                          const Consume& consume) {
  const Index in_panel = first_point % kPanelPoints;
  const T* points = job.panels + (first_point - in_panel) * job.cols + in_panel;
  Index c = 0;
  for (; c + 4 <= job.n_centres; c += 4) visit_group<4>(job, points, c, consume);
  for (; c + 2 <= job.n_centres; c += 2) visit_group<2>(job, points, c, consume);
  if (c < job.n_centres) visit_group<1>(job, points, c, consume);
}

}  // namespace

template <Isa isa, class T>
void DistanceKernels<isa, T>::capped_distances(const PointsAndCentres<T>& job, const T* limit,
                                               T* out, Index stride) {
  for (Index i = job.begin; i < job.end; i += kRegisters * kLanes<T>) {
    visit_centres(job, i, [&](Index c, int r, Vec<T> distance) {
      const Vec<T> cap = load(limit + i + r * kLanes<T>);
      store(out + c * stride + i + r * kLanes<T>, distance < cap ? distance : cap);
    });
  }
}

template <Isa isa, class T>
void DistanceKernels<isa, T>::nearest(const PointsAndCentres<T>& job, int* labels, T* distances) {
  for (Index i = job.begin; i < job.end; i += kRegisters * kLanes<T>) {
    Vec<T> least[kRegisters];
    Vec<T> label[kRegisters] = {};
    for (Vec<T>& v : least) v = broadcast<T>(__builtin_inff());
    visit_centres(job, i, [&](Index c, int r, Vec<T> distance) {
      const auto nearer = distance < least[r];
      label[r] = nearer ? broadcast(static_cast<T>(c)) : label[r];
      least[r] = nearer ? distance : least[r];
    });
    for (int r = 0; r < kRegisters; ++r) {
      store(distances + i + r * kLanes<T>, least[r]);
      for (Index lane = 0; lane < kLanes<T>; ++lane)
        labels[i + r * kLanes<T> + lane] = static_cast<int>(label[r][lane]);
    }
  }
}

template struct DistanceKernels<kIsa, float>;
template struct DistanceKernels<kIsa, double>;

}  // namespace fastsc::simd
