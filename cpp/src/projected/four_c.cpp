#include <fastsc/projected/four_c.hpp>

#include "projected/density.hpp"
#include "projected/local_pca.hpp"

namespace fastsc {
namespace {

/// Whether kappa |v|^2 - (kappa - 1) |U' v|^2 <= limit, for v = q - p and p's strong directions U.
bool is_close_along_basis(const RangeIndex& index, const LocalBases& bases, Index p, Index q,
                          double kappa, double limit) {
  const int dimension = bases.places[p].dimension;
  if (dimension == index.cols()) return true;  // The distance is Euclidean, and known to be short.
  using Part = Eigen::Array<double, RangeIndex::kPadding, 1>;
  const auto part = [](const double* values, Index j) {
    return Eigen::Map<const Part>(values + j);
  };
  const auto sum_of = [&](const auto& term) {
    Part sum = Part::Zero();
    for (Index j = 0; j < index.stride(); j += RangeIndex::kPadding) {
      sum += term(Part(part(index.point(q), j) - part(index.point(p), j)), j);
    }
    return sum.sum();
  };
  double distance = kappa * sum_of([](const Part& v, Index) { return Part(v * v); });
  const double* direction = bases.basis(p);
  for (int k = 0; k < dimension && distance > limit; ++k, direction += index.stride()) {
    const double along =
        sum_of([&](const Part& v, Index j) { return Part(v * part(direction, j)); });
    distance -= (kappa - 1) * along * along;
  }
  return distance <= limit;
}

}  // namespace

FourCResult four_c(const ConstRef<double>& X, const FourCOptions& options) {
  require(options.delta > 0 && options.delta <= 1, "delta must be above 0 and at most 1");
  require(options.kappa >= 1 && std::isfinite(options.kappa),
          "kappa must be finite and at least 1");
  const Index max_dimension = options.max_dimension.value_or(X.cols() - 1);
  const RangeIndex index(X, options.eps);
  const LocalBases bases = local_pca(index, options.delta);

  // A row exactly eps along a strong direction must not be lost to the subtraction's round-off.
  const double limit = index.squared_radius() * (1 + 1e-14 * options.kappa);
  const DensityRules rules{[&](Index p) { return bases.places[p].dimension <= max_dimension; },
                           [&](Index p, Index q) {
                             return is_close_along_basis(index, bases, p, q, options.kappa,
                                                         limit) &&
                                    is_close_along_basis(index, bases, q, p, options.kappa, limit);
                           }};
  FourCResult result{cluster_by_density(index, options.min_samples, rules), Labels(X.rows())};
  for (Index p = 0; p < X.rows(); ++p) {
    result.local_dimensions[index.id(p)] = bases.places[p].dimension;
  }
  return result;
}

}  // namespace fastsc
