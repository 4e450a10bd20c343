#pragma once

#include <cmath>
#include <fastsc/core/types.hpp>
#include <limits>
#include <span>

namespace fastsc {

/// The Euclidean norm, at any scale of the values.
template <class T>
double length_of(std::span<const T> values) {
  const Eigen::Map<const Vector<T>> v(values.data(), std::ssize(values));
  const T squared = v.squaredNorm();
  constexpr T kSafe = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
  if (squared >= kSafe && std::isfinite(squared)) return std::sqrt(double{squared});
  const double largest = values.empty() ? 0 : v.cwiseAbs().maxCoeff();
  return largest == 0 ? 0 : largest * (v.template cast<double>() / largest).norm();
}

template <class T>
double length_of(const Vector<T>& v) {
  return length_of(std::span<const T>(v.data(), v.size()));
}

}  // namespace fastsc
