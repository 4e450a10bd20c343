#include <algorithm>
#include <fastsc/core/rows.hpp>

#include "core/vector_kernels.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {

template <class T>
T Rows<T>::squared_norm(Index i) const {
  const std::span<const T> stored = values(i);
  return Eigen::Map<const Vector<T>>(stored.data(), std::ssize(stored)).squaredNorm();
}

template <class T>
void Rows<T>::copy_row(Index i, T* out) const {
  if (is_sparse()) {
    std::fill_n(out, cols_, T{0});
    for_each_nonzero(i, [&](int column, T value) { out[column] = value; });
  } else {
    std::ranges::copy(values(i), out);
  }
}

template <class T>
void Rows<T>::dot(std::span<const int> ids, const T* vector, T* out) const {
  if (is_sparse()) {
    for (const int id : ids) {
      T sum = 0;
      for (Index p = offsets_[id]; p < offsets_[id + 1]; ++p)
        sum += values_[p] * vector[columns_[p]];
      *out++ = sum;
    }
    return;
  }
  simd::dispatch([&](auto isa) {
    simd::VectorKernels<isa, T>::dot({values_, stride_, cols_, ids.data(), std::ssize(ids)}, vector,
                                     out);
  });
}

template <class T>
void Rows<T>::add_to(std::span<const int> ids, const T* weights, T* vector) const {
  if (is_sparse()) {
    for (const int id : ids) {
      const T weight = *weights++;
      for_each_nonzero(id, [&](int column, T value) { vector[column] += weight * value; });
    }
    return;
  }
  simd::dispatch([&](auto isa) {
    simd::VectorKernels<isa, T>::add_to({values_, stride_, cols_, ids.data(), std::ssize(ids)},
                                        weights, vector);
  });
}

template <class T>
void Rows<T>::squared_distance(std::span<const int> ids, const T* vector, T* out) const {
  if (is_sparse()) {
    const double vector_norm =
        Eigen::Map<const Vector<T>>(vector, cols_).template cast<double>().squaredNorm();
    for (const int id : ids) {
      double sum = vector_norm;
      for_each_nonzero(
          id, [&](int column, double value) { sum += value * (value - 2.0 * vector[column]); });
      *out++ = static_cast<T>(std::max(sum, 0.0));
    }
    return;
  }
  simd::dispatch([&](auto isa) {
    simd::VectorKernels<isa, T>::squared_distance(
        {values_, stride_, cols_, ids.data(), std::ssize(ids)}, vector, out);
  });
}

template class Rows<float>;
template class Rows<double>;

}  // namespace fastsc
