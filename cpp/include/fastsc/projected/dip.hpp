#pragma once

#include <array>
#include <vector>

namespace fastsc {

struct DipTest {
  double dip;  ///< The largest gap between the empirical CDF and the nearest unimodal CDF.
  double p_value;
  double modal_low;
  double modal_high;
  /// The values x1 <= x2 <= x3 that set the dip. Under small moves of them, it changes by `slope`
  /// times the change in (x2 - x1) / (x3 - x1). The slope is 0 if all values are equal.
  std::array<double, 3> triangle;
  double slope;
};

/// Hartigan and Hartigan's (1985) test that values come from a distribution with one mode.
/// The p-value is a closed-form fit to the dips of uniform samples (Bauer et al., 2023).
DipTest dip_test(std::vector<double> values);

}  // namespace fastsc
