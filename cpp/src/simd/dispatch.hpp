#pragma once

// A kernel is a struct template over `Isa`: declared in a header, defined once in a *.simd.cpp file
// (see vec.hpp), and called as
//     simd::dispatch([&](auto isa) { return VectorKernels<isa, T>::dot(a, b, n); });

#include <fastsc/core/isa.hpp>
#include <type_traits>

namespace fastsc::simd {

template <class Call>
decltype(auto) dispatch(const Call& call) {
#ifdef __x86_64__
  const Isa isa = active_isa();
  if (isa == Isa::avx512) return call(std::integral_constant<Isa, Isa::avx512>{});
  if (isa == Isa::avx2) return call(std::integral_constant<Isa, Isa::avx2>{});
#endif
  return call(std::integral_constant<Isa, Isa::baseline>{});
}

}  // namespace fastsc::simd
