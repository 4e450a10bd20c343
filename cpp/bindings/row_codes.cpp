#include <fastsc/optimize/row_codes.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

template <class T>
void bind(py::module_& module) {
  module.def("local_lp_codes", local_lp_codes<T>, WithoutGil());
  module.def("hard_threshold_codes", hard_threshold_codes<T>, WithoutGil());
}

void bind_double_only(py::module_& module) {
  module.def(
      "trace_lasso_codes",
      [](const Rows<double>& X, double lam, double tol, Index max_iter) {
        require(!X.is_sparse(), "the trace lasso needs dense samples");
        auto codes = trace_lasso_codes(X.dense(), lam, tol, max_iter);
        return std::pair(std::move(codes.coefficients), codes.convergence);
      },
      WithoutGil());
}

const Registration registration(bind<double>, bind<float>, bind_double_only);

}  // namespace
}  // namespace fastsc::python
