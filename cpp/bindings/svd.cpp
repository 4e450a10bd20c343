#include <fastsc/linalg/decompositions.hpp>
#include <fastsc/linalg/svd.hpp>
#include <optional>

#include "common.hpp"

namespace fastsc::python {
namespace {

template <class T>
auto as_tuple(Svd<T> svd) {
  return std::tuple(std::move(svd.U), std::move(svd.values), std::move(svd.Vt), svd.convergence);
}

template <class T>
using Start = std::optional<std::pair<Matrix<T>, Matrix<T>>>;
using Settings = std::tuple<Index, double, double, Index, std::uint64_t, bool>;

template <class T, class Input>
auto decompose(const Input& A, const Settings& settings, Start<T> vectors) {
  const auto [count, threshold, tol, max_iter, seed, product_only] = settings;
  Svd<T> start;
  if (vectors) std::tie(start.U, start.Vt) = std::move(*vectors);
  return as_tuple(truncated_svd(A, {count, threshold}, {tol, max_iter, seed, product_only},
                                vectors ? &start : nullptr));
}

template <class T>
void bind(py::module_& module) {
  module.def("truncated_svd", decompose<T, Rows<T>>, WithoutGil());
  module.def(
      "leading_eigen",
      [](const Rows<T>& A, Index count) {
        require(!A.is_sparse() && count >= 0 && count <= A.rows(), "no such dense eigenproblem");
        auto pairs = leading_eigen<T>(A.dense(), [&](const Vector<T>&) { return count; });
        return std::pair(std::move(pairs.values), std::move(pairs.vectors));
      },
      WithoutGil());
}

auto product_with(const py::function& function, Index rows) {
  return [&function, rows](const ConstRef<double>& B) {
    const py::gil_scoped_acquire gil;
    auto product = function(Matrix<double>(B)).cast<Matrix<double>>();
    require(product.rows() == rows && product.cols() == B.cols(),
            "the operator returned a product of the wrong shape");
    return product;
  };
}

void bind_double_only(py::module_& module) {
  module.def(
      "row_space", [](const Rows<double>& X) { return as_tuple(row_space(X)); }, WithoutGil());
  module.def(
      "truncated_svd_of_operator",
      [](Index rows, Index cols, const py::function& times, const py::function& transposed_times,
         const Settings& settings, Start<double> start) {
        const LinearMap<double> A{rows, cols, product_with(times, rows),
                                  product_with(transposed_times, cols)};
        return decompose<double>(A, settings, std::move(start));
      },
      WithoutGil());
}

const Registration registration(bind<double>, bind<float>, bind_double_only);

}  // namespace
}  // namespace fastsc::python
