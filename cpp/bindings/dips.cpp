#include <fastsc/projected/dip_triangles.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

void bind(py::module_& module) {
  module.def(
      "dip_triangles",
      [](const ConstRef<double>& values) {
        auto found = dip_triangles(values);
        return std::tuple(std::move(found.dips), std::move(found.slopes), std::move(found.columns));
      },
      WithoutGil());
}

const Registration registration(bind);

}  // namespace
}  // namespace fastsc::python
