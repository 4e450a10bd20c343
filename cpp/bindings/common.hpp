#pragma once

// What every binding file needs: conversions to and from NumPy and SciPy, and registration.

#include <pybind11/eigen/matrix.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <fastsc/core/rows.hpp>
#include <vector>

namespace fastsc::python {

namespace py = pybind11;

/// Arguments are converted before the GIL is released, and results after it is taken back.
using WithoutGil = py::call_guard<py::gil_scoped_release>;

/// A file adds its functions to the module by defining one of these.
struct Registration {
  using Bind = void (*)(py::module_&);

  template <class... Binds>
  explicit Registration(Binds... binds) {
    (all().push_back(binds), ...);
  }
  static std::vector<Bind>& all() {
    static std::vector<Bind> binds;
    return binds;
  }
};

}  // namespace fastsc::python

namespace pybind11::detail {

/// A C-ordered array or a SciPy CSR matrix with 32-bit indices, viewed in place. The dtype must be
/// `T`, and so picks the overload. Indices are checked here, so that no input can crash the core.
template <class T>
struct type_caster<fastsc::Rows<T>> {
  PYBIND11_TYPE_CASTER(fastsc::Rows<T>, const_name("Rows"));

  bool load(handle source, bool /*convert*/) {
    if (Array<T>::check_(source)) {
      const auto X = reinterpret_borrow<Array<T>>(source);
      if (X.ndim() != 2) return false;
      value = {X.data(), X.shape(0), X.shape(1), X.shape(1)};
      return true;
    }
    if (!getattr(source, "format", none()).equal(str("csr"))) return false;
    values_ = source.attr("data");
    columns_ = source.attr("indices");
    offsets_ = source.attr("indptr");
    if (!Array<T>::check_(values_) || !Array<int>::check_(columns_) ||
        !Array<int>::check_(offsets_)) {
      return false;
    }
    const auto [rows, cols] = source.attr("shape").cast<std::pair<fastsc::Index, fastsc::Index>>();
    const auto values = view<T>(values_);
    const auto columns = view<int>(columns_);
    const auto offsets = view<int>(offsets_);
    fastsc::require(std::ssize(offsets) == rows + 1 && offsets.front() == 0 &&
                        std::ranges::is_sorted(offsets) &&
                        offsets.back() <= std::min(std::ssize(values), std::ssize(columns)),
                    "the sparse matrix is corrupt: its row offsets are not valid");
    for (fastsc::Index i = 0; i < rows; ++i) {
      int previous = -1;
      for (int p = offsets[i]; p < offsets[i + 1]; previous = columns[p++]) {
        fastsc::require(previous < columns[p] && columns[p] < cols,
                        "the sparse matrix has column indices out of range or out of order");
      }
    }
    value = {values.data(), columns.data(), offsets.data(), rows, cols};
    return true;
  }

 private:
  template <class U>
  using Array = array_t<U, array::c_style>;

  template <class U>
  static std::span<const U> view(handle source) {
    const auto array = reinterpret_borrow<Array<U>>(source);
    return {array.data(), static_cast<std::size_t>(array.size())};
  }

  object values_;
  object columns_;
  object offsets_;
};

/// Results only: moves into a SciPy `csr_array`. Take sparse arguments as `Rows`.
template <class T>
struct CsrResultCaster {
  static constexpr auto name = const_name("scipy.sparse.csr_array");

  static handle cast(fastsc::SparseMatrix<T> source, return_value_policy, handle) {
    auto* S = new fastsc::SparseMatrix<T>(std::move(source));
    const capsule owner(S, [](void* p) { delete static_cast<fastsc::SparseMatrix<T>*>(p); });
    S->makeCompressed();
    const auto arrays =
        pybind11::make_tuple(array_t<T>(S->nonZeros(), S->valuePtr(), owner),
                             array_t<int>(S->nonZeros(), S->innerIndexPtr(), owner),
                             array_t<int>(S->rows() + 1, S->outerIndexPtr(), owner));
    const auto shape = pybind11::make_tuple(S->rows(), S->cols());
    return module_::import("scipy.sparse").attr("csr_array")(arrays, shape).release();
  }
};

template <>
struct type_caster<fastsc::SparseMatrix<float>> : CsrResultCaster<float> {};
template <>
struct type_caster<fastsc::SparseMatrix<double>> : CsrResultCaster<double> {};

/// Results only: the tuple (iterations, residual, converged).
template <>
struct type_caster<fastsc::Convergence> {
  static constexpr auto name = const_name("tuple[int, float, bool]");

  static handle cast(const fastsc::Convergence& source, return_value_policy, handle) {
    return pybind11::make_tuple(source.iterations, source.residual, source.converged).release();
  }
};

}  // namespace pybind11::detail
