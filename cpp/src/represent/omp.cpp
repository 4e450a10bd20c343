#include "represent/pursuit.hpp"

namespace fastsc {
namespace {

template <class T>
class OmpCoder : public Pursuit<T> {
 public:
  OmpCoder(const AtomIndex<T>& index, const OmpOptions& options)
      : Pursuit<T>(index), options_(options) {}

  Request first_request() { return next_atom(); }

  std::optional<Request> update(std::span<const Match<T>> matches) {
    Support& support = this->support_;
    if (matches.empty() || std::ranges::count(support.ids(), matches[0].id) > 0)
      return std::nullopt;
    const double diagonal = this->load_products(matches[0].id);
    const double least_pivot = this->kLeastPivot * diagonal;
    const double pivot = support.add(matches[0].id, this->products_, diagonal, least_pivot);
    this->code_[support.size() - 1] = 0;
    if (pivot <= least_pivot) return std::nullopt;
    this->code() += matches[0].value / pivot * support.direction();
    if (support.size() >= options_.n_nonzero) return std::nullopt;

    this->update_residual();
    const double enough = std::max(options_.tol * this->target_length_, this->residual_noise());
    if (length_of(this->residual_) <= enough) return std::nullopt;
    return next_atom();
  }

 private:
  Request next_atom() {
    const double noise = this->kEpsilon * this->target_length_ * this->longest_atom_;
    return {.count = 1, .floor = std::max<double>(noise, std::numeric_limits<T>::min())};
  }

  OmpOptions options_;
};

}  // namespace

template <class T>
SparseMatrix<T> omp_codes(const Rows<T>& atoms, const Rows<T>& targets, const OmpOptions& options) {
  require(options.n_nonzero >= 1, "n_nonzero must be at least 1");
  require(options.tol >= 0, "tol must not be negative");
  return pursue<OmpCoder<T>>(atoms, targets, options).coefficients;
}

template SparseMatrix<float> omp_codes(const Rows<float>&, const Rows<float>&, const OmpOptions&);
template SparseMatrix<double> omp_codes(const Rows<double>&, const Rows<double>&,
                                        const OmpOptions&);

}  // namespace fastsc
