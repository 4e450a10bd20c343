#include <fastsc/graph/affinity.hpp>
#include <fastsc/graph/spectral.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

template <class T>
void bind(py::module_& module) {
  module.def("keep_largest", keep_largest<T>, WithoutGil());
  module.def("symmetrize", symmetrize<T>, WithoutGil());
  module.def(
      "spectral_embedding",
      [](const Rows<T>& W, Index count, double tol, std::uint64_t seed) {
        auto found = spectral_embedding(W, count, {.tol = tol, .seed = seed});
        return std::tuple(std::move(found.vectors), std::move(found.values), found.convergence);
      },
      WithoutGil());
  module.def(
      "spectral_clustering",
      [](const Rows<T>& W, Index n_clusters, Index n_init, double tol, std::uint64_t seed) {
        auto cut = spectral_clustering(W, n_clusters, n_init, {.tol = tol, .seed = seed});
        return std::tuple(std::move(cut.labels), std::move(cut.vectors), std::move(cut.values),
                          cut.components, cut.convergence);
      },
      WithoutGil());
}

const Registration registration(bind<double>, bind<float>);

}  // namespace
}  // namespace fastsc::python
