#include <fastsc/core/isa.hpp>
#include <stdexcept>

namespace fastsc {
namespace {

Isa& chosen_isa() {
  static Isa isa = widest_isa();
  return isa;
}

}  // namespace

Isa widest_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return Isa::baseline;
  }
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni");
  return avx512 ? Isa::avx512 : Isa::avx2;
#else
  return Isa::baseline;
#endif
}

Isa active_isa() { return chosen_isa(); }

void force_isa(Isa isa) {
  if (isa > widest_isa()) throw std::invalid_argument("this processor lacks that instruction set");
  chosen_isa() = isa;
}

}  // namespace fastsc
