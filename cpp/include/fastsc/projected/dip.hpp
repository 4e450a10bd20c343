#pragma once

#include <vector>

namespace fastsc {

struct DipTest {
  double dip;  ///< The largest gap between the empirical CDF and the nearest unimodal CDF.
  double p_value;
  double modal_low;
  double modal_high;
};

/// Hartigan and Hartigan's (1985) test that values come from a distribution with one mode.
/// The p-value is a closed-form fit to the dips of uniform samples (Bauer et al., 2023).
DipTest dip_test(std::vector<double> values);

}  // namespace fastsc
