#pragma once

// An affinity W is square, symmetric and non-negative, dense or sparse.

#include <fastsc/core/rows.hpp>
#include <fastsc/linalg/block_eigensolver.hpp>

namespace fastsc {

/// The `count` top eigenpairs of D^-1/2 W D^-1/2, the first included. Nodes without edges get zero
/// rows. Of more than `count` connected components, the largest give the vectors.
template <class T>
TopEigenpairs<T> spectral_embedding(const Rows<T>& W, Index count,
                                    const EigenOptions& options = {});

template <class T>
struct SpectralClustering : TopEigenpairs<T> {
  /// Nodes that the graph cannot place have a zero row of `vectors` and join the largest cluster.
  Labels labels;
  /// Connected components, stray ones aside. More than the clusters make the answer arbitrary.
  Index components = 0;
};

/// k-means, the best of `n_init` starts, on the unit rows of the spectral embedding. Lone nodes,
/// and tiny components when there are more components than clusters, never take a cluster for
/// themselves.
template <class T>
SpectralClustering<T> spectral_clustering(const Rows<T>& W, Index n_clusters, Index n_init = 20,
                                          const EigenOptions& options = {});

}  // namespace fastsc
