#include <fastsc/projected/clique.hpp>
#include <fastsc/projected/dip.hpp>
#include <fastsc/projected/four_c.hpp>
#include <fastsc/projected/proclus.hpp>
#include <fastsc/projected/subclu.hpp>

#include "check.hpp"

namespace fastsc::test {
namespace {

/// Uniform rows, of which the first 400 are squeezed into 0.42-0.47 on axes 1 and 4.
Matrix<double> one_planted_cluster() {
  Random random(0);
  Matrix<double> X = Matrix<double>::NullaryExpr(1000, 6, [&] { return random.uniform(); });
  for (const Index j : {1, 4}) X.col(j).head(400) = 0.42 + 0.05 * X.col(j).head(400).array();
  return X;
}

TEST(clique_finds_the_planted_box) {
  const Matrix<double> X = one_planted_cluster();
  for (const auto threshold : {std::optional<double>(0.2), std::optional<double>()}) {
    const CliqueResult found = clique<double>(X, {.density_threshold = threshold});
    const GridCluster& cluster = found.clusters.at(0);
    CHECK(found.n_main == 1);
    CHECK(cluster.dimensions == std::vector{1, 4});
    CHECK(cluster.cells == std::vector<Bin>{4, 4});
    const auto members = rows_in_cells(found.grid.bins, cluster.dimensions, cluster.cells);
    CHECK(std::ssize(members) == cluster.size);
    CHECK(members.at(399) == 399);
  }
}

TEST(clique_refuses_a_search_that_would_explode) {
  const Matrix<double> copies = one_planted_cluster().col(0).replicate(1, 40);
  CHECK_THROWS(std::invalid_argument, clique<double>(copies, {.density_threshold = 0.05}));
}

TEST(pruning_cuts_where_coverage_drops) {
  CHECK(mdl_cut(std::vector<Index>{1000, 990, 980, 100, 90}) == 3);
}

TEST(a_cross_is_covered_by_two_boxes) {
  const auto boxes = cover_with_boxes(std::vector<Bin>{0, 1, 1, 0, 1, 1, 1, 2, 2, 1}, 2);
  CHECK(boxes.size() == 2);
  CHECK(boxes[0].first == std::vector{0, 1} && boxes[0].last == std::vector{2, 1});
  CHECK(boxes[1].first == std::vector{1, 0} && boxes[1].last == std::vector{1, 2});
}

TEST(four_c_parts_two_crossing_lines_that_dbscan_joins) {
  Matrix<double> X = Matrix<double>::Zero(400, 3);
  X.col(0).head(200).setLinSpaced(-1, 1);
  X.col(1).tail(200).setLinSpaced(-1, 1);
  X.col(2).tail(200).setConstant(0.045);
  CHECK(dbscan(X, 0.05, 5).labels.isZero());
  const FourCResult found = four_c(X, {.eps = 0.05, .min_samples = 5, .delta = 0.9});
  CHECK(found.local_dimensions[0] == 1 && found.local_dimensions[399] == 1);
  CHECK(found.clusters.labels.head(80).isZero());
  CHECK((found.clusters.labels.tail(80).array() > 0).all());
}

TEST(subclu_and_proclus_name_the_planted_axes) {
  const Matrix<double> X = one_planted_cluster();
  CHECK(subclu(X, {.eps = 0.03, .min_samples = 150}).clusters.at(0).dimensions ==
        std::vector{1, 4});
  const ProclusResult found = proclus(X.topRows(400), {.n_clusters = 1});
  CHECK(found.axes.count() == 2 && found.axes(0, 1) && found.axes(0, 4));
}

TEST(the_dip_matches_values_worked_by_hand) {
  CHECK_NEAR(dip_test({1, 1, 1, 2, 2, 2}).dip, 0.25, 1e-15);
  CHECK_NEAR(dip_test({1, 1, 1, 2, 2, 2, 2, 2, 2.5, 2.5, 2.5}).dip, 3.0 / 22, 1e-15);
  CHECK(dip_test({7, 7, 7}).dip == 0);
}

}  // namespace
}  // namespace fastsc::test
