#include <fastsc/core/parallel.hpp>
#include <fastsc/search/neighbors.hpp>

#include "core/sparse_builder.hpp"
#include "search/atom_search.hpp"

namespace fastsc {
namespace {

/// Searches for every query, a tile at a time.
template <class T>
class TiledSearch {
 public:
  TiledSearch(const Rows<T>& atoms, const Rows<T>& queries, Metric metric, Request request,
              bool skip_own)
      : index_(atoms, metric),
        queries_(queries),
        metric_(metric),
        request_(request),
        skip_own_(skip_own),
        stage_("neighbours", queries.rows()) {
    require(atoms.cols() == queries.cols(), "the queries and the atoms differ in their columns");
  }

  [[nodiscard]] Index tile_size() const { return index_.batch_size(queries_.rows()); }
  [[nodiscard]] T reported(const Match<T>& match) const {
    return metric_ == Metric::euclidean ? std::sqrt(match.value) : match.value;
  }

  /// Calls `consume(i, matches)` for each query of the tile.
  template <class Consume>
  void run(Tile tile, const Consume& consume) {
    QueryBatch<T>& batch = batches_.get(tile.worker, index_, tile_size());
    batch.clear();
    Vector<T> scratch;
    for (Index i = tile.begin; i < tile.end; ++i) {
      batch.add(queries_.dense_row(i, scratch),
                {request_.count, request_.floor, skip_own_ ? i : -1});
    }
    batch.scan();
    for (Index i = tile.begin; i < tile.end; ++i) consume(i, batch.matches(i - tile.begin));
    stage_.advance(tile.size());
  }

 private:
  AtomIndex<T> index_;
  Rows<T> queries_;
  Metric metric_;
  Request request_;
  bool skip_own_;
  Stage stage_;
  PerWorker<QueryBatch<T>> batches_;
};

}  // namespace

template <class T>
Neighbors<T> nearest_neighbors(const Rows<T>& atoms, const Rows<T>& queries, Index count,
                               Metric metric, bool skip_own) {
  require(count >= 1 && count <= atoms.rows() - Index{skip_own},
          "the number of neighbours must be from 1 to the number of other rows");
  TiledSearch<T> search(atoms, queries, metric, {.count = count}, skip_own);
  Neighbors<T> result{Matrix<int>(queries.rows(), count), Matrix<T>(queries.rows(), count)};
  for_each_tile(queries.rows(), search.tile_size(), [&](Tile tile) {
    search.run(tile, [&](Index i, std::span<Match<T>> matches) {
      require(std::ssize(matches) == count, "the rows span too many orders of magnitude to search");
      std::ranges::sort(matches,
                        [](const auto& a, const auto& b) { return QueryBatch<T>::better(a, b); });
      for (Index p = 0; p < count; ++p) {
        result.indices(i, p) = matches[p].id;
        result.values(i, p) = search.reported(matches[p]);
      }
    });
  });
  return result;
}

template <class T>
SparseMatrix<T> neighbors_within(const Rows<T>& atoms, const Rows<T>& queries, double bound,
                                 Metric metric, bool skip_own) {
  const bool distances = metric == Metric::euclidean;
  require(distances ? bound >= 0 : !std::isnan(bound), "a radius must not be negative or NaN");
  // The square of a rounded root can fall short, so the roots themselves decide.
  const double floor =
      distances ? -bound * bound * (1 + 4.0 * std::numeric_limits<T>::epsilon()) : bound;
  TiledSearch<T> search(atoms, queries, metric, {.floor = floor}, skip_own);
  return build_sparse<T>(queries.rows(), atoms.rows(), search.tile_size(),
                         [&](Tile tile, SparseRowWriter<T>& out) {
                           search.run(tile, [&](Index, std::span<Match<T>> matches) {
                             for (const Match<T>& match : matches) {
                               const T value = search.reported(match);
                               if (!distances || value <= bound) out.add(match.id, value);
                             }
                             out.end_row();
                           });
                         });
}

#define FASTSC_INSTANTIATE(T)                                                                   \
  template Neighbors<T> nearest_neighbors(const Rows<T>&, const Rows<T>&, Index, Metric, bool); \
  template SparseMatrix<T> neighbors_within(const Rows<T>&, const Rows<T>&, double, Metric, bool);
FASTSC_INSTANTIATE(float)
FASTSC_INSTANTIATE(double)

}  // namespace fastsc
