#include <fastsc/represent/coders.hpp>
#include <fastsc/represent/ridge.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

template <class T>
void bind(py::module_& module) {
  module.def(
      "elastic_net_codes",
      [](const Rows<T>& atoms, const Rows<T>& targets, double gamma, double l1_ratio,
         bool relative_gamma, bool skip_own, double tol, Index max_iter) {
        auto codes = elastic_net_codes(atoms, targets,
                                       {gamma, l1_ratio, relative_gamma, skip_own, tol, max_iter});
        return std::tuple(std::move(codes.coefficients), codes.convergence);
      },
      WithoutGil());
  module.def(
      "omp_codes",
      [](const Rows<T>& atoms, const Rows<T>& targets, Index n_nonzero, double tol, bool skip_own) {
        return omp_codes(atoms, targets, {n_nonzero, tol, skip_own});
      },
      WithoutGil());
  module.def("ridge_codes", ridge_codes<T>, WithoutGil());
}

const Registration registration(bind<double>, bind<float>);

}  // namespace
}  // namespace fastsc::python
