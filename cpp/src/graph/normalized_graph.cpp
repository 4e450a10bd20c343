#include "graph/normalized_graph.hpp"

#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/products.hpp>

#include "graph/sparse_product.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

// Smaller entries change nothing, and their products would be denormal, which is slow.
constexpr double kNegligible = 1e-20;

}  // namespace

template <class S>
template <class T>
NormalizedGraph<S>::NormalizedGraph(const Rows<T>& W, const Vector<double>& degrees,
                                    const std::vector<int>& nodes) {
  const Index n = std::ssize(nodes);
  std::vector<int> position(W.rows());
  Vector<double> scale = Vector<double>::Zero(W.rows());
  for (int p = 0; p < n; ++p) {
    position[nodes[p]] = p;
    scale[nodes[p]] = 1 / std::sqrt(degrees[nodes[p]]);
  }
  const auto entry = [&](int i, int j, double weight) {
    const double value = weight * scale[i] * scale[j];
    return static_cast<S>(value > kNegligible ? value : 0);
  };

  if (W.is_sparse()) {
    // The product does not need a row's columns in order, so they are not sorted again.
    auto& A = matrix_.template emplace<SparseMatrix<S>>(n, n);
    int* offsets = A.outerIndexPtr();
    for (Index p = 0; p < n; ++p)
      offsets[p + 1] = offsets[p] + static_cast<int>(W.values(nodes[p]).size());
    A.resizeNonZeros(offsets[n]);
    const auto source = W.sparse();
    for_each_tile(n, tile_size_for(W.row_cost()), [&](Tile tile) {
      for (Index p = tile.begin; p < tile.end; ++p) {
        Index from = source.outerIndexPtr()[nodes[p]];
        for (Index to = offsets[p]; to < offsets[p + 1]; ++to, ++from) {
          const int j = source.innerIndexPtr()[from];
          A.innerIndexPtr()[to] = position[j];
          A.valuePtr()[to] = entry(nodes[p], j, source.valuePtr()[from]);
        }
      }
    });
  } else {
    auto& A = matrix_.template emplace<Matrix<S>>(n, n);
    for_each_tile(n, tile_size_for(n), [&](Tile tile) {
      for (Index p = tile.begin; p < tile.end; ++p) {
        const std::span<const T> row = W.values(nodes[p]);
        for (Index q = 0; q < n; ++q) A(p, q) = entry(nodes[p], nodes[q], row[nodes[q]]);
      }
    });
  }
  const Rows<S> rows(matrix_);
  for (Index p = 0; p < n; ++p) squared_norm_ += rows.squared_norm(p);
}

template <class S>
void NormalizedGraph<S>::apply(const Matrix<S>& X, S alpha, S beta, S gamma, Matrix<S>& Y) const {
  if (const auto* dense = std::get_if<Matrix<S>>(&matrix_)) {
    Y = beta * X + gamma * Y;
    multiply_into<S>(*dense, X, Y, Transpose::none, alpha, 1);
    return;
  }
  const auto& A = std::get<SparseMatrix<S>>(matrix_);
  const simd::SparseProduct<S> product{A.outerIndexPtr(),
                                       A.innerIndexPtr(),
                                       A.valuePtr(),
                                       X.data(),
                                       Y.data(),
                                       X.cols(),
                                       alpha,
                                       beta,
                                       gamma};
  const Index cost = Rows<S>(A).row_cost() * X.cols() / 4;
  for_each_tile(A.rows(), tile_size_for(cost), [&](Tile tile) {
    simd::dispatch(
        [&](auto isa) { simd::SparseProductKernel<isa, S>::run(product, tile.begin, tile.end); });
  });
}

#define FASTSC_INSTANTIATE(S)                                                              \
  template class NormalizedGraph<S>;                                                       \
  template NormalizedGraph<S>::NormalizedGraph(const Rows<float>&, const Vector<double>&,  \
                                               const std::vector<int>&);                   \
  template NormalizedGraph<S>::NormalizedGraph(const Rows<double>&, const Vector<double>&, \
                                               const std::vector<int>&);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
