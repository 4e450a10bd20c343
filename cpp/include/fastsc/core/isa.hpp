#pragma once

#include <cstdint>

namespace fastsc {

/// Instruction sets that the hot loops are compiled for, narrowest first.
enum class Isa : std::uint8_t { baseline, avx2, avx512 };

/// The widest that this processor runs.
Isa widest_isa();
/// The one in use: `widest_isa()` unless `force_isa` was called.
Isa active_isa();
/// For tests and benchmarks. Process-wide: call it while no other fastsc call is running.
void force_isa(Isa isa);

}  // namespace fastsc
