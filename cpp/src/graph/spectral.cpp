#include <fastsc/cluster/kmeans.hpp>
#include <fastsc/core/parallel.hpp>
#include <fastsc/core/random.hpp>
#include <fastsc/graph/spectral.hpp>
#include <fastsc/prepare/rows.hpp>

#include "graph/normalized_graph.hpp"

namespace fastsc {
namespace {

// Tolerances from here up are met in single precision, at twice the speed.
constexpr double kFloatTolerance = 1e-5;
// A component is stray below this share of an average cluster.
constexpr double kStrayShare = 0.1;
constexpr double kAsymmetryAllowed = 1e-4;

using Component = std::vector<int>;

/// The degrees, after checking that W is an affinity.
template <class T>
Vector<double> checked_degrees(const Rows<T>& W) {
  const Index n = W.rows();
  require(n == W.cols(), "the affinity matrix must be square");
  // u'Wv = v'Wu for random u and v only if W is symmetric. That reads W once, in order.
  Random random(0);
  using Pair = Eigen::Matrix<double, Eigen::Dynamic, 2, Eigen::RowMajor>;
  const Pair probes = Pair::NullaryExpr(n, 2, [&] { return random.uniform() - 0.5; });
  Vector<double> degrees(n);
  Vector<double> twist(n);
  for_each_tile(n, tile_size_for(W.row_cost()), [&](Tile tile) {
    for (Index i = tile.begin; i < tile.end; ++i) {
      Eigen::RowVector2d image = Eigen::RowVector2d::Zero();
      double degree = 0;
      T least = 0;
      W.for_each_nonzero(i, [&](int j, T weight) {
        degree += weight;
        least = std::min(least, weight);
        image += double{weight} * probes.row(j);
      });
      require(std::isfinite(degree), "the affinity matrix holds NaN or infinity");
      require(least >= 0, "the affinity matrix has negative weights: take abs(W), or clip it at 0");
      degrees[i] = degree;
      twist[i] = probes(i, 0) * image[1] - probes(i, 1) * image[0];
    }
  });
  require(std::abs(twist.sum()) <=
              kAsymmetryAllowed * twist.cwiseAbs().sum() / std::sqrt(n) + 1e-12 * degrees.sum(),
          "the affinity matrix is not symmetric: use W + W.T");
  return degrees;
}

/// The connected components that have weight, largest first. Each is in breadth-first order, which
/// keeps neighbours close in memory.
template <class T>
std::vector<Component> find_components(const Rows<T>& W, const Vector<double>& degrees) {
  std::vector<char> seen(W.rows());
  for (Index i = 0; i < W.rows(); ++i) seen[i] = static_cast<char>(degrees[i] == 0);
  Index unseen = std::ranges::count(seen, 0);
  std::vector<Component> components;
  for (int root = 0; root < W.rows(); ++root) {
    if (seen[root] != 0) continue;
    Component& nodes = components.emplace_back();
    const auto visit = [&](int j, T) {
      if (seen[j] != 0) return;
      seen[j] = 1;
      --unseen;
      nodes.push_back(j);
    };
    visit(root, 0);
    for (std::size_t p = 0; p < nodes.size() && unseen > 0; ++p)
      W.for_each_nonzero(nodes[p], visit);
    if (!W.is_sparse()) std::ranges::sort(nodes);
  }
  std::ranges::stable_sort(components, std::greater(), &Component::size);
  return components;
}

/// The embedding of the given components, computed in precision S. Other rows are zero.
template <class S, class T>
TopEigenpairs<T> embed_in(const Rows<T>& W, const Vector<double>& degrees,
                          std::span<const Component> components, Index count,
                          const EigenOptions& options) {
  components = components.first(std::min<std::size_t>(components.size(), count));
  std::vector<int> nodes;
  for (const Component& component : components)
    nodes.insert(nodes.end(), component.begin(), component.end());

  // Each component has the eigenvalue 1, with the roots of its degrees as the vector.
  TopEigenpairs<S> found{{Vector<S>::Ones(std::ssize(components)),
                          Matrix<S>::Zero(std::ssize(nodes), std::ssize(components))},
                         {}};
  for (Index c = 0, p = 0; c < std::ssize(components); ++c) {
    const double volume = degrees(components[c]).sum();
    for (const int node : components[c])
      found.vectors(p++, c) = static_cast<S>(std::sqrt(degrees[node] / volume));
  }
  const Index wanted = std::min(count, std::ssize(nodes));
  if (std::ssize(components) < wanted) {
    found =
        top_eigenpairs<S>(NormalizedGraph<S>(W, degrees, nodes), wanted, found.vectors, options);
  }

  TopEigenpairs<T> result{{Vector<T>::Zero(count), Matrix<T>::Zero(W.rows(), count)},
                          found.convergence};
  result.values.head(wanted) = found.values.template cast<T>();
  for (Index p = 0; p < std::ssize(nodes); ++p)
    result.vectors.row(nodes[p]).head(wanted) = found.vectors.row(p).template cast<T>();
  return result;
}

template <class T>
TopEigenpairs<T> embed(const Rows<T>& W, const Vector<double>& degrees,
                       std::span<const Component> components, Index count,
                       const EigenOptions& options) {
  require(count >= 1 && count <= W.rows(),
          "the number of clusters or vectors must be from 1 to the number of nodes");
  return options.tol >= kFloatTolerance ? embed_in<float>(W, degrees, components, count, options)
                                        : embed_in<double>(W, degrees, components, count, options);
}

/// Removes the components too small to deserve a cluster, as far as enough nodes remain.
void drop_strays(std::vector<Component>& components, Index n_clusters) {
  Index nodes = 0;
  for (const Component& component : components) nodes += std::ssize(component);
  const double least =
      std::ssize(components) > n_clusters ? std::max(2.0, kStrayShare * nodes / n_clusters) : 2;
  const double largest = components.empty() ? 0 : std::ssize(components.front());
  while (!components.empty() && std::ssize(components.back()) < std::min(least, largest / 2) &&
         nodes - std::ssize(components.back()) >= n_clusters) {
    nodes -= std::ssize(components.back());
    components.pop_back();
  }
}

}  // namespace

template <class T>
TopEigenpairs<T> spectral_embedding(const Rows<T>& W, Index count, const EigenOptions& options) {
  const Vector<double> degrees = checked_degrees(W);
  return embed(W, degrees, find_components(W, degrees), count, options);
}

template <class T>
SpectralClustering<T> spectral_clustering(const Rows<T>& W, Index n_clusters, Index n_init,
                                          const EigenOptions& options) {
  const Vector<double> degrees = checked_degrees(W);
  std::vector<Component> components = find_components(W, degrees);
  drop_strays(components, n_clusters);
  SpectralClustering<T> result{embed(W, degrees, components, n_clusters, options),
                               Labels::Zero(W.rows()), std::ssize(components)};

  std::vector<int> placed;
  for (int i = 0; i < W.rows(); ++i) {
    if (!result.vectors.row(i).isZero(0)) placed.push_back(i);
  }
  Index clusters = std::min(n_clusters, std::ssize(placed));
  if (clusters > 0) {
    const Matrix<float> points =
        result.vectors(placed, Eigen::placeholders::all).template cast<float>();
    // With a component for each cluster, the rows are exact indicators.
    const KMeansOptions starts{.n_init = result.components >= n_clusters ? 1 : n_init,
                               .seed = options.seed};
    const Labels labels =
        kmeans<float>(std::get<Matrix<float>>(normalize_rows<float>(points)), clusters, starts)
            .labels;
    std::vector<Index> sizes(clusters);
    for (const int label : labels) ++sizes[label];
    result.labels.setConstant(static_cast<int>(std::ranges::max_element(sizes) - sizes.begin()));
    result.labels(placed) = labels;
  }
  // Only with fewer connected nodes than clusters do lone nodes get one each.
  clusters = std::max<Index>(clusters, 1);
  for (Index i = W.rows() - 1; i >= 0 && clusters < n_clusters; --i) {
    if (result.vectors.row(i).isZero(0)) result.labels[i] = static_cast<int>(clusters++);
  }
  return result;
}

#define FASTSC_INSTANTIATE(T)                                                               \
  template TopEigenpairs<T> spectral_embedding(const Rows<T>&, Index, const EigenOptions&); \
  template SpectralClustering<T> spectral_clustering(const Rows<T>&, Index, Index,          \
                                                     const EigenOptions&);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
