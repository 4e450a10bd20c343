#include "represent/support.hpp"

namespace fastsc {
namespace {

constexpr Index kPadding = 8;

}  // namespace

Rows<double> Support::root() const {
  return {root_.data(), size(), round_up(size(), kPadding), root_.cols()};
}

/// direction = M' row_weights
void Support::combine_rows() {
  direction_.head(round_up(size() + 1, kPadding)).setZero();
  root().add_to(all_rows(), row_weights_.data(), direction_.data());
}

void Support::solve(const Vector<double>& gradient) {
  direction_.head(round_up(size(), kPadding)).setZero();
  direction() = gradient.head(size());
  root().dot(all_rows(), direction_.data(), row_weights_.data());
  combine_rows();
}

double Support::add(int id, const Vector<double>& products, double diagonal, double least_pivot) {
  const Index s = size();
  if (s + 1 >= root_.rows()) {
    // An odd number of cache lines a row, so that the rows do not all share a few cache sets.
    const Index capacity = round_up(s + s / 4 + 2, 2 * kPadding) + kPadding;
    root_.conservativeResize(capacity, capacity);
    row_weights_.resize(capacity);
    direction_.resize(capacity);
    counting_.resize(capacity);
    std::iota(counting_.begin(), counting_.end(), 0);
  }
  solve(products);
  const double pivot = std::max(diagonal - row_weights_.head(s).squaredNorm(), least_pivot);
  direction() *= -1;
  direction_[s] = 1;
  if (s % kPadding == 0) root_.block(0, s, s, kPadding).setZero();
  const Index width = round_up(s + 1, kPadding);
  root_.row(s).head(width) = direction_.head(width) * (1 / std::sqrt(pivot));
  ids_.push_back(id);
  return pivot;
}

void Support::drop(Index position, Vector<double>& optimum) {
  const Index s = size();
  const Index last = s - 1;
  View column = row_weights_.head(s);
  column = root_.col(position).head(s);
  combine_rows();  // The inverse Hessian's column.
  optimum.head(s) -= optimum[position] / direction_[position] * direction();

  // A reflection gathers the atom's column of M into the last row; the other rows are the new M.
  const double shift = std::copysign(column.norm(), column[last]);
  direction() += shift * root_.row(last).head(s).transpose();
  const double factor = -1 / (shift * (shift + column[last]));
  const Rows<double> reflected(direction_.data(), 1, round_up(s, kPadding), 0);
  for (Index i = 0; i < last; ++i) {
    const double weight = factor * column[i];
    reflected.add_to(all_rows().first(1), &weight, &root_(i, 0));
  }
  root_.col(position).head(last) = root_.col(last).head(last);
  root_.col(last).head(last).setZero();
  ids_[position] = ids_[last];
  ids_.pop_back();
}

}  // namespace fastsc
