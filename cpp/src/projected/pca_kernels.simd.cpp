#include "projected/pca_kernels.hpp"

#include "simd/vec.hpp"

namespace fastsc::simd {
namespace {

// NOLINTNEXTLINE(modernize-use-using)
typedef double Quad __attribute__((vector_size(32), aligned(8), may_alias));
using V = Vec<double>;
constexpr Index kWidth = kLanes<double>;
constexpr Index kRegisters = kEigenBatch / kWidth;  // Several hide the latency of the roots.
constexpr int kMaxSweeps = 40;
constexpr double kOffDiagonal = 1e-22;  // Squared, and relative to a trace of 1.

Quad& quad(double* at) { return *reinterpret_cast<Quad*>(at); }
const Quad& quad(const double* at) { return *reinterpret_cast<const Quad*>(at); }

V root(V v) {
  double lanes[kWidth];
  store(lanes, v);
  for (double& lane : lanes) lane = __builtin_sqrt(lane);
  return load(lanes);
}

struct Rotation {
  V cosine[kRegisters];
  V sine[kRegisters];

  /// The rotation that zeroes the entry `pq`, which it applies to the three entries given.
  Rotation(double* pp, double* qq, double* pq) {
    for (Index r = 0, at = 0; r < kRegisters; ++r, at += kWidth) {
      const V off = load(pq + at);
      const V half_gap = 0.5 * (load(qq + at) - load(pp + at));
      const V radius = root(half_gap * half_gap + off * off + 1e-60);
      const V tangent = off / (half_gap + (half_gap < 0 ? -radius : radius));
      cosine[r] = 1 / root(1 + tangent * tangent);
      sine[r] = tangent * cosine[r];
      store(pp + at, load(pp + at) - tangent * off);
      store(qq + at, load(qq + at) + tangent * off);
      store(pq + at, V{});
    }
  }

  void apply(double* p, double* q) const {
    for (Index r = 0, at = 0; r < kRegisters; ++r, at += kWidth) {
      const V x = load(p + at);
      const V y = load(q + at);
      store(p + at, cosine[r] * x - sine[r] * y);
      store(q + at, sine[r] * x + cosine[r] * y);
    }
  }
};

bool is_diagonal(const double* A, Index order) {
  V sum = {};
  for (Index i = 1; i < order; ++i) {
    const double* row = A + i * order * kEigenBatch;
    for (Index at = 0; at < i * kEigenBatch; at += kWidth) sum += load(row + at) * load(row + at);
  }
  return sum_lanes<double>(sum) <= kOffDiagonal;
}

}  // namespace

template <Isa isa>
void PcaKernels<isa>::gather_offsets(const double* points, Index stride, const int* positions,
                                     Index count, const double* origin, double* out, double* sum) {
  for (Index j = 0; j < stride; j += 4) {
    const Quad from = quad(origin + j);
    Quad total = quad(sum + j);
    for (Index p = 0; p < count; ++p) {
      const Quad offset = quad(points + positions[p] * stride + j) - from;
      quad(out + p * stride + j) = offset;
      total += offset;
    }
    quad(sum + j) = total;
  }
}

template <Isa isa>
void PcaKernels<isa>::add_scatter(const double* rows, Index count, Index stride, double* scatter) {
  for (Index i = 0; i < stride; i += 4) {
    for (Index j = 0; j <= i; j += 4) {
      Quad even[4] = {};
      Quad odd[4] = {};
      const double* row = rows;
      for (Index p = 0; p + 1 < count; p += 2, row += 2 * stride) {
        for (Index r = 0; r < 4; ++r) {
          even[r] += row[i + r] * quad(row + j);
          odd[r] += row[stride + i + r] * quad(row + stride + j);
        }
      }
      for (Index r = 0; r < 4; ++r) {
        if (count % 2 == 1) even[r] += row[i + r] * quad(row + j);
        quad(scatter + (i + r) * stride + j) += even[r] + odd[r];
      }
    }
  }
}

template <Isa isa>
void PcaKernels<isa>::add(const double* values, Index count, double* total) {
  for (Index j = 0; j < count; j += 4) quad(total + j) += quad(values + j);
}

template <Isa isa>
void PcaKernels<isa>::diagonalize(double* A, Index order, double* vectors) {
  const auto entry = [=](Index i, Index j) { return A + (i * order + j) * kEigenBatch; };
  const auto component = [=](Index i, Index j) { return vectors + (i * order + j) * kEigenBatch; };
  std::memset(vectors, 0, order * order * kEigenBatch * sizeof(double));
  for (Index i = 0; i < order; ++i) {
    for (Index b = 0; b < kEigenBatch; ++b) component(i, i)[b] = 1;
  }
  for (int sweep = 0; sweep < kMaxSweeps && !is_diagonal(A, order); ++sweep) {
    for (Index p = 0; p < order; ++p) {
      for (Index q = p + 1; q < order; ++q) {
        const Rotation rotation(entry(p, p), entry(q, q), entry(q, p));
        for (Index k = 0; k < p; ++k) rotation.apply(entry(p, k), entry(q, k));
        for (Index k = p + 1; k < q; ++k) rotation.apply(entry(k, p), entry(q, k));
        for (Index k = q + 1; k < order; ++k) rotation.apply(entry(k, p), entry(k, q));
        for (Index k = 0; k < order; ++k) rotation.apply(component(p, k), component(q, k));
      }
    }
  }
}

template struct PcaKernels<kIsa>;

}  // namespace fastsc::simd
