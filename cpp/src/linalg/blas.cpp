#include <fastsc/linalg/blas.hpp>
#include <mutex>
#include <type_traits>

#include "linalg/blas_threads.hpp"

// Every member of BlasTable.
#define FASTSC_ROUTINES(X) X(gemm) X(syrk) X(potrf) X(trtri) X(stedc)

#ifdef FASTSC_SYSTEM_LAPACK
#define FASTSC_DECLARE(name)                                                  \
  std::remove_pointer_t<decltype(fastsc::BlasTable<float>::name)> s##name##_; \
  std::remove_pointer_t<decltype(fastsc::BlasTable<double>::name)> d##name##_;
extern "C" {
FASTSC_ROUTINES(FASTSC_DECLARE)
int openblas_get_num_threads();
void openblas_set_num_threads(int);
}
#define FASTSC_SYSTEM_FLOAT(name) s##name##_,
#define FASTSC_SYSTEM_DOUBLE(name) d##name##_,
#else
#define FASTSC_SYSTEM_FLOAT(name) nullptr,
#define FASTSC_SYSTEM_DOUBLE(name) nullptr,
#endif

namespace fastsc {
namespace {

BlasTable<float> float_table{FASTSC_ROUTINES(FASTSC_SYSTEM_FLOAT)};
BlasTable<double> double_table{FASTSC_ROUTINES(FASTSC_SYSTEM_DOUBLE)};

}  // namespace

template <>
const BlasTable<float>& blas() {
  return float_table;
}

template <>
const BlasTable<double>& blas() {
  return double_table;
}

void load_blas(const std::function<void*(const std::string&)>& lookup) {
#define FASTSC_LOAD(name)                                                             \
  float_table.name = reinterpret_cast<decltype(float_table.name)>(lookup("s" #name)); \
  double_table.name = reinterpret_cast<decltype(double_table.name)>(lookup("d" #name));
  FASTSC_ROUTINES(FASTSC_LOAD)
}

#ifdef FASTSC_OPENBLAS
namespace {

std::mutex holders_mutex;
int holders = 0;
int callers_threads = 1;

}  // namespace

SerialBlas::SerialBlas() {
  const std::scoped_lock lock(holders_mutex);
  if (holders++ > 0) return;
  callers_threads = openblas_get_num_threads();
  openblas_set_num_threads(1);
}

SerialBlas::~SerialBlas() {
  const std::scoped_lock lock(holders_mutex);
  if (--holders == 0) openblas_set_num_threads(callers_threads);
}
#else
SerialBlas::SerialBlas() = default;
SerialBlas::~SerialBlas() = default;
#endif

}  // namespace fastsc
