#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/products.hpp>
#include <fastsc/linalg/svd.hpp>
#include <memory>
#include <optional>

#include "linalg/block_lanczos.hpp"
#include "linalg/fused_kernels.hpp"
#include "simd/dispatch.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace fastsc {
namespace {

// Tolerances from here up are first tried in float, at twice the speed.
constexpr double kFloatTol = 1e-4;
// Magnitudes whose fourth power a float holds, with room for long sums.
constexpr double kSafeMagnitude = 1e6;

constexpr Index kRowsPerSum = 1024;
constexpr Index kMaxPartialSums = 32;

/// Faulting in a large copy 4 KiB at a time takes as long as several products with it.
void prefer_huge_pages([[maybe_unused]] void* start, [[maybe_unused]] std::size_t bytes) {
#ifdef __linux__
  constexpr std::size_t kHugePage = std::size_t{1} << 21U;
  if (std::align(kHugePage, kHugePage, start, bytes)) madvise(start, bytes, MADV_HUGEPAGE);
#endif
}

/// Rows that own their values.
template <class T>
struct Converted {
  Matrix<T> dense;
  SparseMatrix<T> sparse;

  template <class From>
  Converted(const Rows<From>& A, double factor) {
    if (A.is_sparse()) {
      sparse = (A.sparse().template cast<double>() * factor).template cast<T>();
      return;
    }
    dense.resize(A.rows(), A.cols());
    prefer_huge_pages(dense.data(), dense.size() * sizeof(T));
    for_each_tile(A.rows(), tile_size_for(A.cols()), [&](Tile tile) {
      dense.middleRows(tile.begin, tile.size()) =
          (A.dense().middleRows(tile.begin, tile.size()).template cast<double>() * factor)
              .template cast<T>();
    });
  }
  [[nodiscard]] Rows<T> rows() const { return dense.size() > 0 ? Rows<T>(dense) : Rows<T>(sparse); }
};

template <class T>
double largest_magnitude(const Rows<T>& A) {
  Vector<T> largest = Vector<T>::Zero(A.rows());
  for_each_tile(A.rows(), tile_size_for(A.row_cost()), [&](Tile tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      const Eigen::Map<const Vector<T>> row(A.values(i).data(), std::ssize(A.values(i)));
      if (row.size() == 0) continue;
      largest[i] = row.cwiseAbs().maxCoeff() + (row * T{0}).sum();  // NaN unless all are finite.
    }
  });
  require(largest.allFinite(), "the matrix holds NaN or infinity");
  return largest.maxCoeff();
}

template <class T>
LinearMap<T> as_map(const Rows<T>& A) {
  LinearMap<T> map{
      A.rows(), A.cols(), [A](const ConstRef<T>& B) { return multiply_rows(A, B); },
      [A](const ConstRef<T>& B) { return multiply<T>(A.dense(), B, Transpose::left); }};
  if (A.is_sparse()) {
    map.transposed_times = [At = SparseMatrix<T>(A.sparse().transpose())](const ConstRef<T>& B) {
      return multiply_rows<T>(At, B);
    };
  }
  return map;
}

/// The Gram matrix of the shorter side.
template <class T>
GramOperator<T> gram_of(const LinearMap<T>& A, double entries) {
  return {std::min(A.rows, A.cols), 2 * entries, [A](const ConstRef<T>& B) {
            return A.rows >= A.cols ? A.transposed_times(A.times(B))
                                    : A.times(A.transposed_times(B));
          }};
}

template <class T>
GramOperator<T> gram_of(const Rows<T>& A, double entries) {
  GramOperator<T> gram = gram_of(as_map(A), entries);
  if (A.is_sparse() || A.rows() < A.cols()) return gram;
  gram.times = [A, general = gram.times](const ConstRef<T>& B) -> Matrix<T> {
    if (B.cols() != simd::kPanel) return general(B);
    const Matrix<T> panel = B;
    const Index tasks = std::min(kMaxPartialSums, round_up(ceil_div(A.rows(), kRowsPerSum), 2));
    const Index share = round_up(ceil_div(A.rows(), tasks), 24);
    std::vector<Matrix<T>> sums(ceil_div(A.rows(), share));
    for_each_tile(A.rows(), share, [&](Tile tile) {
      sums[tile.index].setZero(A.cols(), simd::kPanel);
      simd::dispatch([&](auto isa) {
        simd::FusedKernels<isa, T>::gram_times(
            {A.values(tile.begin).data(), A.dense().outerStride(), tile.size(), A.cols()},
            panel.data(), sums[tile.index].data());
      });
    });
    for (std::size_t part = 1; part < sums.size(); ++part) sums[0] += sums[part];
    return std::move(sums[0]);
  };
  return gram;
}

template <class T>
Matrix<T> shorter_side(const Svd<T>* svd, Index rows, Index cols) {
  if (svd == nullptr) return {};
  require(svd->U.rows() == rows && svd->Vt.cols() == cols && svd->U.cols() == svd->Vt.rows(),
          "the warm start must be the SVD of a matrix of the same shape");
  return rows >= cols ? svd->Vt : Matrix<T>(svd->U.transpose());
}

template <class To, class From>
Svd<To> cast(const Svd<From>& svd) {
  return {svd.U.template cast<To>(), svd.values.template cast<To>(), svd.Vt.template cast<To>(),
          svd.convergence};
}

/// Makes the rows orthonormal, in order: those of values lost in round-off are arbitrary till now.
void repair(Matrix<double>& vectors, const Vector<double>& values) {
  const Index sound = (values.array() > 1e-3 * values[0]).count();
  for (Index i = sound; i < vectors.rows(); ++i) {
    Matrix<double> row = vectors.row(i);
    orthonormalize_rows<double>(row, vectors.topRows(i), i);
    vectors.row(i) = row.row(0).dot(vectors.row(i)) < 0 ? -row : row;
  }
}

/// The SVD of A restricted to the span of the rows of `basis`, which lie on its shorter side.
template <class T>
Svd<T> restrict_to(const LinearMap<T>& A, Matrix<double> basis, Convergence convergence) {
  if (basis.rows() == 0) return {Matrix<T>(A.rows, 0), {}, Matrix<T>(0, A.cols), convergence};
  const bool tall = A.rows >= A.cols;
  orthonormalize_rows<double>(basis, Matrix<double>(), 0);
  const Matrix<T> columns = basis.transpose().template cast<T>();
  const Matrix<double> image =
      (tall ? A.times(columns) : A.transposed_times(columns)).template cast<double>();
  const Svd<double> small = gram_svd(Rows(image));
  Matrix<double> far = small.U.transpose();
  repair(far, small.values);
  const Matrix<double> near = multiply<double>(small.Vt, basis);
  return cast<T, double>(
      {(tall ? far : near).transpose(), small.values, tall ? near : far, convergence});
}

/// Whether float's round-off, which grows with the largest value, stays under the tolerance.
bool float_resolves(const Vector<double>& squares, Triplets wanted, double tol) {
  if (squares.size() == 0) return true;
  const double least =
      wanted.threshold < 0 ? squares[squares.size() - 1] : wanted.threshold * wanted.threshold;
  return std::numeric_limits<float>::epsilon() * squares[0] <= 4 * tol * least;
}

/// A in the scalar `To`, kept in `copy` if it has another.
template <class To, class T>
Rows<To> in_precision(const Rows<T>& A, std::optional<Converted<To>>& copy) {
  if constexpr (std::is_same_v<To, T>) {
    return A;
  } else {
    return copy.emplace(A, 1).rows();
  }
}

template <class T>
Svd<T> of_moderate_rows(const Rows<T>& A, Triplets wanted, const SvdOptions& options,
                        const Svd<T>* start) {
  const auto side = static_cast<double>(std::min(A.rows(), A.cols()));
  // A sparse entry costs as much as several dense ones.
  const double entries = static_cast<double>(A.rows() * A.row_cost()) * (A.is_sparse() ? 8 : 1);
  // Lanczos gets a share of the Gram route's cost: a smaller one if the rank may turn out high.
  const double share = wanted.threshold < 0 ? 0.5 : 0.25;
  const double budget = share * (entries * side / 2 + dense_eigen_cost(side));
  const bool stays_float = std::is_same_v<T, float> && options.product_only;

  RitzPairs<double> pairs{.vectors =
                              shorter_side(start, A.rows(), A.cols()).template cast<double>()};
  bool settled = false;
  if (stays_float || options.tol >= kFloatTol) {
    std::optional<Converted<float>> copy;
    const auto rough = block_lanczos<float>(gram_of(in_precision<float>(A, copy), entries), wanted,
                                            options, pairs.vectors.template cast<float>(), budget);
    pairs = {rough.values, rough.vectors.template cast<double>(), rough.convergence,
             rough.over_budget};
    settled = stays_float || rough.over_budget || float_resolves(rough.values, wanted, options.tol);
  }
  std::optional<Converted<double>> copy;
  if (!settled) {
    pairs = block_lanczos<double>(gram_of(in_precision<double>(A, copy), entries), wanted, options,
                                  pairs.vectors, budget);
  }
  if (!pairs.over_budget) return restrict_to(as_map(A), pairs.vectors, pairs.convergence);
  if (options.product_only) return gram_svd(A, wanted);

  Svd<double> svd = gram_svd(in_precision<double>(A, copy), wanted);
  if (svd.values.size() > 0 && A.rows() < A.cols()) repair(svd.Vt, svd.values);
  if (svd.values.size() > 0 && A.rows() >= A.cols()) {
    Matrix<double> far = svd.U.transpose();
    repair(far, svd.values);
    svd.U = far.transpose();
  }
  return cast<T>(svd);
}

void check_request(Index rows, Index cols, Triplets& wanted, const SvdOptions& options) {
  require(rows > 0 && cols > 0, "an SVD needs a non-empty matrix");
  require(wanted.count > 0, "an SVD must be asked for at least one triplet");
  require(options.tol > 0 && options.max_iter > 0, "tol and max_iter must be positive");
  wanted.count = std::min({wanted.count, rows, cols});
}

}  // namespace

template <class T>
Svd<T> truncated_svd(const Rows<T>& A, Triplets wanted, const SvdOptions& options,
                     const Svd<T>* start) {
  check_request(A.rows(), A.cols(), wanted, options);
  const double largest = largest_magnitude(A);
  if (largest < std::numeric_limits<double>::min() ||
      (largest < kSafeMagnitude && largest > 1 / kSafeMagnitude)) {
    return of_moderate_rows(A, wanted, options, start);
  }
  if (wanted.threshold > 0) wanted.threshold /= largest;
  Svd<T> svd = of_moderate_rows(Converted<T>(A, 1 / largest).rows(), wanted, options, start);
  svd.values *= static_cast<T>(largest);
  return svd;
}

template <class T>
Svd<T> truncated_svd(const LinearMap<T>& A, Triplets wanted, const SvdOptions& options,
                     const Svd<T>* start) {
  check_request(A.rows, A.cols, wanted, options);
  const RitzPairs<T> pairs =
      block_lanczos(gram_of(A, static_cast<double>(A.rows) * A.cols), wanted, options,
                    shorter_side(start, A.rows, A.cols), std::numeric_limits<double>::infinity());
  return restrict_to(A, pairs.vectors.template cast<double>(), pairs.convergence);
}

#define FASTSC_INSTANTIATE(T)                                                                \
  template Svd<T> truncated_svd(const Rows<T>&, Triplets, const SvdOptions&, const Svd<T>*); \
  template Svd<T> truncated_svd(const LinearMap<T>&, Triplets, const SvdOptions&, const Svd<T>*);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
