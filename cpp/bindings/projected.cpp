#include <fastsc/projected/clique.hpp>
#include <fastsc/projected/dip.hpp>
#include <fastsc/projected/four_c.hpp>
#include <fastsc/projected/proclus.hpp>
#include <fastsc/projected/subclu.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

template <class T>
auto dense(const Rows<T>& X) {
  require(!X.is_sparse(), "X must be dense");
  return X.dense();
}

template <class T>
std::span<const T> span_of(const Vector<T>& values) {
  return {values.data(), static_cast<std::size_t>(values.size())};
}

/// One list of each cluster, as the offsets and the values of them all.
template <class Cluster, class T>
std::pair<Vector<Index>, Vector<T>> ragged(const std::vector<Cluster>& clusters,
                                           std::vector<T> Cluster::* list) {
  Vector<Index> offsets = Vector<Index>::Zero(std::ssize(clusters) + 1);
  for (Index c = 0; c < std::ssize(clusters); ++c) {
    offsets[c + 1] = offsets[c] + std::ssize(clusters[c].*list);
  }
  Vector<T> values(offsets[std::ssize(clusters)]);
  T* out = values.data();
  for (const Cluster& cluster : clusters) out = std::ranges::copy(cluster.*list, out).out;
  return {std::move(offsets), std::move(values)};
}

template <class Cluster, class T>
Vector<T> column(const std::vector<Cluster>& clusters, T Cluster::* field) {
  Vector<T> values(std::ssize(clusters));
  std::ranges::transform(clusters, values.data(), field);
  return values;
}

template <class T>
void bind_clique(py::module_& module) {
  module.def(
      "clique",
      [](const Rows<T>& X, int n_intervals, std::optional<double> threshold, bool prune,
         Index max_dimension, Index max_units) {
        auto r = clique<T>(dense(X), {n_intervals, threshold, prune, max_dimension, max_units});
        return std::tuple(
            std::move(r.labels), r.n_main, r.truncated, r.density_threshold,
            ragged(r.clusters, &GridCluster::dimensions), column(r.clusters, &GridCluster::size),
            column(r.clusters, &GridCluster::maximal), ragged(r.clusters, &GridCluster::cells),
            std::move(r.grid.edges), std::move(r.grid.bins));
      },
      WithoutGil());
}

void bind_cells(py::module_& module) {
  module.def(
      "rows_in_cells",
      [](const ConstRef<Bin>& bins, const Labels& dimensions, const Vector<Bin>& cells) {
        const auto rows = rows_in_cells(bins, span_of(dimensions), span_of(cells));
        return Labels(Eigen::Map<const Labels>(rows.data(), std::ssize(rows)));
      },
      WithoutGil());
  module.def(
      "cover_with_boxes",
      [](const Vector<Bin>& cells, Index n_dimensions) {
        const auto boxes = cover_with_boxes(span_of(cells), n_dimensions);
        return std::pair(ragged(boxes, &Box::first).second, ragged(boxes, &Box::last).second);
      },
      WithoutGil());
}

void bind_density(py::module_& module) {
  module.def(
      "dbscan",
      [](const Rows<double>& X, double eps, Index min_samples) {
        auto r = dbscan(dense(X), eps, min_samples);
        return std::pair(std::move(r.labels), std::move(r.is_core));
      },
      WithoutGil());
  module.def(
      "four_c",
      [](const Rows<double>& X, double eps, Index min_samples, Index max_dimension, double delta,
         double kappa) {
        auto r = four_c(dense(X), {eps, min_samples, max_dimension, delta, kappa});
        return std::tuple(std::move(r.clusters.labels), std::move(r.clusters.is_core),
                          std::move(r.local_dimensions));
      },
      WithoutGil());
  module.def(
      "subclu",
      [](const Rows<double>& X, double eps, Index min_samples, Index max_dimension,
         Index max_subspaces, bool stop_at_limit) {
        auto r = subclu(dense(X), {eps, min_samples, max_dimension, max_subspaces, stop_at_limit});
        return std::tuple(std::move(r.labels), r.n_main, r.truncated, r.gain,
                          ragged(r.clusters, &SubspaceCluster::dimensions),
                          column(r.clusters, &SubspaceCluster::maximal),
                          ragged(r.clusters, &SubspaceCluster::members));
      },
      WithoutGil());
  module.def(
      "dip_test",
      [](const Vector<double>& values) {
        const DipTest r = dip_test({values.begin(), values.end()});
        return std::tuple(r.dip, r.p_value, std::pair(r.modal_low, r.modal_high));
      },
      WithoutGil());
}

void bind_proclus(py::module_& module) {
  module.def(
      "proclus",
      [](const Rows<double>& X, Index n_clusters, double avg_dims, Index n_init,
         std::uint64_t seed) {
        auto r = proclus(dense(X), {n_clusters, avg_dims, n_init, seed});
        return std::tuple(std::move(r.labels), std::move(r.medoids), std::move(r.axes), r.cost);
      },
      WithoutGil());
  module.def("assign_to_medoids", assign_to_medoids, WithoutGil());
}

const Registration registration(bind_clique<double>, bind_clique<float>, bind_cells, bind_density,
                                bind_proclus);

}  // namespace
}  // namespace fastsc::python
