#include <fastsc/prepare/rows.hpp>
#include <fastsc/search/neighbors.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

template <class T>
void bind(py::module_& module) {
  module.def(
      "nearest_neighbors",
      [](const Rows<T>& atoms, const Rows<T>& queries, Index count, std::uint8_t metric,
         bool skip_own) {
        auto found =
            nearest_neighbors(atoms, queries, count, static_cast<Metric>(metric), skip_own);
        return std::tuple(std::move(found.indices), std::move(found.values));
      },
      WithoutGil());
  module.def(
      "neighbors_within",
      [](const Rows<T>& atoms, const Rows<T>& queries, double bound, std::uint8_t metric,
         bool skip_own) {
        return neighbors_within(atoms, queries, bound, static_cast<Metric>(metric), skip_own);
      },
      WithoutGil());
  module.def(
      "normalize_rows",
      [](const Rows<T>& X, std::uint8_t norm) {
        return normalize_rows(X, static_cast<Norm>(norm));
      },
      WithoutGil());
  module.def(
      "find_copies",
      [](const Rows<T>& X, double tolerance, bool up_to_sign) {
        auto copies = find_copies(X, tolerance, up_to_sign);
        return std::tuple(std::move(copies.original), std::move(copies.sign));
      },
      WithoutGil());
}

const Registration registration(bind<double>, bind<float>);

}  // namespace
}  // namespace fastsc::python
