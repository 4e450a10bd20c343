#include <fastsc/represent/simplex.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

void bind(py::module_& module) {
  module.def(
      "simplex_qp",
      [](const ConstRef<double>& H, const ConstRef<double>& B, const Vector<double>& normal,
         const ConstRef<double>& start, bool zero_diagonal, double tol) {
        auto solution = simplex_qp(H, B, normal, start, {zero_diagonal, tol});
        return std::tuple(std::move(solution.coefficients), solution.convergence);
      },
      WithoutGil());
}

const Registration registration(bind);

}  // namespace
}  // namespace fastsc::python
