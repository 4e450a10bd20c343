#include <fastsc/cluster/kmeans.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

template <class T>
void bind(py::module_& module) {
  module.def(
      "kmeans",
      [](const Rows<T>& X, Index n_clusters, const std::optional<Matrix<T>>& start, Index n_init,
         Index max_iter, double tol, std::uint64_t seed) {
        require(!X.is_sparse(), "k-means takes dense rows");
        const KMeansOptions options{n_init, max_iter, tol, seed};
        auto fit = start ? kmeans_from<T>(X.dense(), *start, options)
                         : kmeans<T>(X.dense(), n_clusters, options);
        return std::tuple(std::move(fit.labels), std::move(fit.centres), fit.inertia,
                          fit.convergence);
      },
      WithoutGil());
}

const Registration registration(bind<double>, bind<float>);

}  // namespace
}  // namespace fastsc::python
