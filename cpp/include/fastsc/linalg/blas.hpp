#pragma once

#include <functional>
#include <string>

namespace fastsc {

/// The Fortran routines (32-bit integers) behind large products and decompositions.
/// Where an entry is null, Eigen does the work.
template <class T>
struct BlasTable {
  void (*gemm)(const char*, const char*, const int*, const int*, const int*, const T*, const T*,
               const int*, const T*, const int*, const T*, T*, const int*) = nullptr;
  void (*syrk)(const char*, const char*, const int*, const int*, const T*, const T*, const int*,
               const T*, T*, const int*) = nullptr;
  void (*potrf)(const char*, const int*, T*, const int*, int*) = nullptr;
  void (*trtri)(const char*, const char*, const int*, T*, const int*, int*) = nullptr;
  void (*stedc)(const char*, const int*, T*, T*, T*, const int*, T*, const int*, int*, const int*,
                int*) = nullptr;
};

/// The table in use: the system's LAPACK if the library was built with one, else empty.
template <class T>
const BlasTable<T>& blas();

/// Refills both tables with `lookup("sgemm")` and so on; null selects Eigen. The routines must be
/// safe to call from several threads, and should use one each. Call it before any other work.
void load_blas(const std::function<void*(const std::string& name)>& lookup);

}  // namespace fastsc
