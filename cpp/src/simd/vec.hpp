#pragma once

// For *.simd.cpp files only, which are compiled once for each instruction set. The linker keeps one
// copy of any inline function that two of those builds share, whatever it was compiled for. So they
// use no Eigen and no standard containers, and keep their helpers in an unnamed namespace.

#include <cstdint>
#include <cstring>
#include <fastsc/core/index.hpp>
#include <fastsc/core/isa.hpp>

#ifndef FASTSC_ISA
#define FASTSC_ISA baseline
#endif

namespace fastsc::simd {
namespace {

constexpr Isa kIsa = Isa::FASTSC_ISA;
constexpr int kVectorBytes = 16 << static_cast<int>(kIsa);

template <class T>
struct VecOf {
  typedef T type __attribute__((vector_size(kVectorBytes)));  // NOLINT(modernize-use-using)
};

/// One register of `T`, with the arithmetic, comparison and ?: operators working lane by lane.
template <class T>
using Vec = typename VecOf<T>::type;
template <class T>
constexpr Index kLanes = kVectorBytes / sizeof(T);

template <class T>
inline Vec<T> load(const T* from) {
  Vec<T> v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class T>
inline void store(T* to, Vec<T> v) {
  std::memcpy(to, &v, sizeof v);
}

template <class T>
inline Vec<T> broadcast(T value) {
  return value - Vec<T>{};
}

/// The sum of a register's lanes, by halving.
template <class T, int kBytes = kVectorBytes, class V>
inline T sum_lanes(V v) {
  if constexpr (kBytes == 2 * sizeof(T)) {
    return v[0] + v[1];
  } else {
    typedef T Half __attribute__((vector_size(kBytes / 2)));  // NOLINT(modernize-use-using)
    Half halves[2];
    std::memcpy(halves, &v, sizeof v);
    return sum_lanes<T, kBytes / 2>(halves[0] + halves[1]);
  }
}

}  // namespace
}  // namespace fastsc::simd
