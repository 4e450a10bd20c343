#pragma once

#include <Eigen/Core>
#include <Eigen/SparseCore>
#include <fastsc/core/index.hpp>
#include <stdexcept>

namespace fastsc {

/// Samples are rows, so every matrix is row-major. `T` is float or double throughout the library.
template <class T>
using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
template <class T>
using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
template <class T>
using SparseMatrix = Eigen::SparseMatrix<T, Eigen::RowMajor, int>;
using Labels = Vector<int>;

/// Views of a matrix or of one of its blocks. Calls name the scalar: `gram<float>(X)`.
template <class T>
using ConstRef = Eigen::Ref<const Matrix<T>>;
template <class T>
using Ref = Eigen::Ref<Matrix<T>>;

/// How an iterative solver ended. Reaching the iteration limit returns a result; it never throws.
struct Convergence {
  Index iterations = 0;
  double residual = 0;
  bool converged = true;
};

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

}  // namespace fastsc
