#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/blas.hpp>
#include <fastsc/linalg/products.hpp>
#include <vector>

namespace fastsc {
namespace {

// Each tile repacks its factors, so larger tiles waste less, and smaller ones share out better.
constexpr Index kTileSide = 768;
constexpr Index kMinTileSide = 48;
constexpr Index kMinTasks = 4;
constexpr Index kMinTaskProducts = Index{1} << 19;
// A small result with a long inner dimension is split along that, into at most this many sums.
constexpr Index kMaxPartialSums = 16;

int leading_dimension(const auto& X) {
  return static_cast<int>(std::max({Index{1}, X.cols(), X.outerStride()}));
}

/// A factor of a product, addressed as if it were already transposed.
template <class T>
struct Factor {
  const ConstRef<T>& stored;
  bool transposed;

  [[nodiscard]] Index rows() const { return transposed ? stored.cols() : stored.rows(); }
  [[nodiscard]] Index cols() const { return transposed ? stored.rows() : stored.cols(); }
  [[nodiscard]] auto block(Index row, Index col, Index height, Index width) const {
    return transposed ? stored.block(col, row, width, height)
                      : stored.block(row, col, height, width);
  }
};

template <class T>
void gemm(const ConstRef<T>& A, bool transpose_a, const ConstRef<T>& B, bool transpose_b, Ref<T> C,
          T alpha, T beta) {
  if (const auto routine = blas<T>().gemm) {
    // BLAS is column-major, so it sees C' = B' A'.
    const int m = static_cast<int>(C.cols());
    const int n = static_cast<int>(C.rows());
    const int k = static_cast<int>(transpose_a ? A.rows() : A.cols());
    const int lda = leading_dimension(A);
    const int ldb = leading_dimension(B);
    const int ldc = leading_dimension(C);
    routine(transpose_b ? "T" : "N", transpose_a ? "T" : "N", &m, &n, &k, &alpha, B.data(), &ldb,
            A.data(), &lda, &beta, C.data(), &ldc);
    return;
  }
  if (beta == 0) C.setZero();
  C *= beta;
  // Copying a transposed tile is cheap, and saves compiling Eigen's product four times.
  const Matrix<T> left = transpose_a ? Matrix<T>(A.transpose()) : Matrix<T>(A);
  const Matrix<T> right = transpose_b ? Matrix<T>(B.transpose()) : Matrix<T>(B);
  C.noalias() += alpha * left * right;
}

/// At least the lower triangle of op(A) op(A)'.
template <class T>
void syrk(const ConstRef<T>& A, bool transposed, Ref<T> C) {
  const auto routine = blas<T>().syrk;
  if (routine == nullptr) return gemm<T>(A, transposed, A, !transposed, C, 1, 0);
  const int n = static_cast<int>(C.rows());
  const int k = static_cast<int>(transposed ? A.rows() : A.cols());
  const int lda = leading_dimension(A);
  const int ldc = leading_dimension(C);
  const T one = 1;
  const T zero = 0;
  routine("U", transposed ? "N" : "T", &n, &k, &one, A.data(), &lda, &zero, C.data(), &ldc);
}

Index even_share(Index count, Index parts) { return round_up(ceil_div(count, parts), 8); }

/// The pieces into which to cut the inner dimension: more than one only where the result is too
/// small to share out.
Index inner_parts(Index rows, Index cols, Index inner) {
  const Index side = std::max(rows, cols);
  if (side > kTileSide || inner < 4 * side) return 1;
  const Index parts =
      std::min({inner / side / 2, rows * cols * inner / kMinTaskProducts, kMaxPartialSums});
  return parts < 2 ? 1 : parts - parts % 2;
}

/// Adds up `partial(begin, size, out)` over the pieces of the inner dimension, in order.
template <class T, class Partial>
Matrix<T> sum_over_inner(Index rows, Index cols, Index inner, Index parts, const Partial& partial) {
  const Index share = even_share(inner, parts);
  std::vector<Matrix<T>> sums(ceil_div(inner, share));
  for_each_tile(inner, share, [&](Tile tile) {
    sums[tile.index].setZero(rows, cols);
    partial(tile.begin, tile.size(), sums[tile.index]);
  });
  for (std::size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
  return std::move(sums[0]);
}

template <class T>
void mirror_lower(Matrix<T>& G) {
  constexpr Index kSide = 32;
  const Index n = G.rows();
  for_each_tile(n, round_up(tile_size_for(n), kSide), [&](Tile tile) {
    for (Index first = tile.begin; first < n; first += kSide) {
      for (Index i = tile.begin; i < tile.end; ++i) {
        for (Index j = std::max(first, i + 1); j < std::min(n, first + kSide); ++j)
          G(i, j) = G(j, i);
      }
    }
  });
}

template <class T>
Matrix<T> dense_gram(const ConstRef<T>& X, bool transposed) {
  const Factor<T> A{X, transposed};
  const Index n = A.rows();
  const Index inner = A.cols();
  if (n == 0 || inner == 0) return Matrix<T>::Zero(n, n);
  Matrix<T> G;
  if (const Index parts = inner_parts(n, n, inner); parts > 1) {
    G = sum_over_inner<T>(n, n, inner, parts, [&](Index begin, Index size, Matrix<T>& out) {
      syrk<T>(A.block(0, begin, n, size), transposed, out);
    });
  } else {
    G.resize(n, n);
    const bool worth_sharing = n >= 2 * kMinTileSide && n * n * inner >= 8 * kMinTaskProducts;
    const Index side =
        even_share(n, std::max<Index>(ceil_div(n, kTileSide), worth_sharing ? 2 : 1));
    const Index tiles = ceil_div(n, side);
    std::vector<std::pair<Index, Index>> corners;  // The cheaper diagonal tiles come last.
    for (Index gap = tiles - 1; gap >= 0; --gap) {
      for (Index col = 0; col + gap < tiles; ++col)
        corners.emplace_back((col + gap) * side, col * side);
    }
    parallel_for(std::ssize(corners), [&](Index task, int) {
      const auto [row, col] = corners[task];
      const Index height = std::min(side, n - row);
      const auto left = A.block(row, 0, height, inner);
      if (row == col) return syrk<T>(left, transposed, G.block(row, row, height, height));
      gemm<T>(left, transposed, A.block(col, 0, side, inner), !transposed,
              G.block(row, col, height, side), 1, 0);
    });
  }
  mirror_lower(G);
  return G;
}

/// A B for sparse A and B = A'.
template <class T>
Matrix<T> sparse_gram(const Rows<T>& A, const Rows<T>& B) {
  Matrix<T> G(A.rows(), A.rows());
  for_each_tile(A.rows(), tile_size_for(A.rows() + A.row_cost() * B.row_cost()), [&](Tile tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      G.row(i).setZero();
      A.for_each_nonzero(i, [&](int column, T value) { B.add_to({&column, 1}, &value, &G(i, 0)); });
    }
  });
  return G;
}

}  // namespace

template <class T>
void multiply_into(const ConstRef<T>& A, const ConstRef<T>& B, Ref<T> C, Transpose transpose,
                   T alpha, T beta) {
  const Factor<T> left{A, transpose == Transpose::left || transpose == Transpose::both};
  const Factor<T> right{B, transpose == Transpose::right || transpose == Transpose::both};
  const Index rows = left.rows();
  const Index cols = right.cols();
  const Index inner = left.cols();
  require(inner == right.rows() && C.rows() == rows && C.cols() == cols,
          "the shapes of a matrix product do not match");
  if (C.size() == 0) return;

  if (const Index parts = inner_parts(rows, cols, inner); parts > 1) {
    Matrix<T> sum =
        sum_over_inner<T>(rows, cols, inner, parts, [&](Index begin, Index size, Matrix<T>& out) {
          gemm<T>(left.block(0, begin, rows, size), left.transposed,
                  right.block(begin, 0, size, cols), right.transposed, out, alpha, 0);
        });
    if (beta != 0) sum += beta * C;
    C = sum;
    return;
  }

  Index down = ceil_div(rows, kTileSide);
  Index across = ceil_div(cols, kTileSide);
  const Index wanted = std::min(kMinTasks, rows * cols * inner / kMinTaskProducts);
  const auto too_few = [&](Index tasks) {
    return tasks < wanted || (tasks % 2 == 1 && tasks > 1 && tasks < 8);
  };
  while (too_few(down * across) && std::max(rows / down, cols / across) >= 2 * kMinTileSide) {
    ++(rows / down >= cols / across ? down : across);
  }
  const Index height = even_share(rows, down);
  const Index width = even_share(cols, across);
  across = ceil_div(cols, width);
  parallel_for(ceil_div(rows, height) * across, [&](Index task, int) {
    const Index row = task / across * height;
    const Index col = task % across * width;
    auto tile = C.block(row, col, std::min(height, rows - row), std::min(width, cols - col));
    gemm<T>(left.block(row, 0, tile.rows(), inner), left.transposed,
            right.block(0, col, inner, tile.cols()), right.transposed, tile, alpha, beta);
  });
}

template <class T>
Matrix<T> multiply(const ConstRef<T>& A, const ConstRef<T>& B, Transpose transpose) {
  const bool both = transpose == Transpose::both;
  Matrix<T> C(both || transpose == Transpose::left ? A.cols() : A.rows(),
              both || transpose == Transpose::right ? B.rows() : B.cols());
  multiply_into<T>(A, B, C, transpose);
  return C;
}

template <class T>
Matrix<T> multiply_rows(const Rows<T>& X, const ConstRef<T>& B) {
  if (!X.is_sparse()) return multiply<T>(X.dense(), B);
  require(X.cols() == B.rows(), "the shapes of a matrix product do not match");
  Matrix<T> C(X.rows(), B.cols());
  const auto S = X.sparse();
  const Rows<T> right = rows_of<T>(B);
  for_each_tile(X.rows(), tile_size_for(X.row_cost() * B.cols()), [&](Tile tile) {
    C.middleRows(tile.begin, tile.size()).setZero();
    for (Index i = tile.begin; i < tile.end; ++i) {
      const std::span<const T> weights = X.values(i);
      right.add_to({S.innerIndexPtr() + S.outerIndexPtr()[i], weights.size()}, weights.data(),
                   C.data() + i * C.cols());
    }
  });
  return C;
}

template <class T>
Matrix<T> row_gram(const Rows<T>& X) {
  if (!X.is_sparse()) return dense_gram<T>(X.dense(), false);
  return sparse_gram<T>(X, SparseMatrix<T>(X.sparse().transpose()));
}

template <class T>
Matrix<T> column_gram(const Rows<T>& X) {
  if (!X.is_sparse()) return dense_gram<T>(X.dense(), true);
  return sparse_gram<T>(SparseMatrix<T>(X.sparse().transpose()), X);
}

template <class T>
Matrix<T> transposed(const ConstRef<T>& A) {
  constexpr Index kSide = 16;
  Matrix<T> result(A.cols(), A.rows());
  for_each_tile(A.cols(), round_up(tile_size_for(A.rows()), kSide), [&](Tile tile) {
    for (Index first = 0; first < A.rows(); first += kSide) {
      const Index count = std::min(kSide, A.rows() - first);
      result.block(tile.begin, first, tile.size(), count) =
          A.block(first, tile.begin, count, tile.size()).transpose();
    }
  });
  return result;
}

#define FASTSC_INSTANTIATE(T)                                                                   \
  template void multiply_into(const ConstRef<T>&, const ConstRef<T>&, Ref<T>, Transpose, T, T); \
  template Matrix<T> multiply(const ConstRef<T>&, const ConstRef<T>&, Transpose);               \
  template Matrix<T> multiply_rows(const Rows<T>&, const ConstRef<T>&);                         \
  template Matrix<T> transposed(const ConstRef<T>&);                                            \
  template Matrix<T> row_gram(const Rows<T>&);                                                  \
  template Matrix<T> column_gram(const Rows<T>&);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
