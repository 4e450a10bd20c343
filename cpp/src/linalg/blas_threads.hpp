#pragma once

namespace fastsc {

/// Holds a linked OpenBLAS to one thread while any instance lives, since the core does its own
/// threading. Whoever calls `load_blas` does the same for the routines that it supplies.
class SerialBlas {
 public:
  SerialBlas();
  ~SerialBlas();  // NOLINT(performance-trivially-destructible): not with OpenBLAS.
  SerialBlas(const SerialBlas&) = delete;
  SerialBlas& operator=(const SerialBlas&) = delete;
};

}  // namespace fastsc
