#pragma once

// What the sparse coders share. Each row alternates between a search for the atoms most correlated
// with its residual and an update of its code. A tile's rows search together, as one product.

#include <fastsc/core/parallel.hpp>
#include <fastsc/represent/coders.hpp>

#include "core/length.hpp"
#include "core/sparse_builder.hpp"
#include "represent/support.hpp"
#include "search/atom_search.hpp"

namespace fastsc {

/// One row's code while it is being found. Coders derive from it and add:
///   Request first_request()                  what to search for, with the target as the query;
///   optional<Request> update(matches)        improves the code; returns the next search, if any.
template <class T>
class Pursuit {
 public:
  explicit Pursuit(const AtomIndex<T>& index)
      : atoms_(index.atoms()), longest_atom_(index.longest_atom()) {}

  void start(const Rows<T>& targets, Index row) {
    target_.resize(targets.cols());
    targets.copy_row(row, target_.data());
    target_length_ = length_of(target_);
    residual_ = target_;
    support_.clear();
    convergence_ = {};
  }
  [[nodiscard]] const T* residual() const { return residual_.data(); }
  [[nodiscard]] const Convergence& convergence() const { return convergence_; }
  void write(SparseRowWriter<T>& out) const {
    for (Index p = 0; p < support_.size(); ++p) {
      if (code_[p] != 0) out.add(support_.ids()[p], static_cast<T>(code_[p]));
    }
    out.end_row();
  }

 protected:
  static constexpr double kEpsilon = std::numeric_limits<T>::epsilon();
  /// Below this share of its diagonal entry, a pivot is rounding: the atom is in the others' span.
  static constexpr double kLeastPivot = std::max(4 * kEpsilon, 1e-13);

  auto code() { return code_.head(support_.size()); }

  /// How far rounding can move the residual.
  double residual_noise() {
    return 2 * kEpsilon * (target_length_ + longest_atom_ * code().template lpNorm<1>());
  }

  void update_residual() {
    buffer_.head(support_.size()) = -code().template cast<T>();
    residual_ = target_;
    atoms_.add_to(support_.ids(), buffer_.data(), residual_.data());
  }

  /// Fills `products_` with the atom's products with the support, and returns its squared length.
  double load_products(int id) {
    const Index s = support_.size();
    if (s >= code_.size()) {
      code_.conservativeResize(2 * s + 32);
      products_.resize(code_.size());
      buffer_.resize(code_.size());
    }
    const T* atom = atoms_.dense_row(id, atom_scratch_);
    atoms_.dot(support_.ids(), atom, buffer_.data());
    atoms_.dot({&id, 1}, atom, &buffer_[s]);
    products_.head(s) = buffer_.head(s).template cast<double>();
    return buffer_[s];
  }

  Rows<T> atoms_;
  double longest_atom_;
  Vector<T> target_;
  double target_length_ = 0;
  Vector<T> residual_;
  Support support_;
  Vector<double> code_;
  Vector<double> products_;
  Convergence convergence_;

 private:
  Vector<T> buffer_;
  Vector<T> atom_scratch_;
};

template <class Coder, class T, class Options>
Codes<T> pursue(const Rows<T>& atoms, const Rows<T>& targets, const Options& options) {
  require(atoms.cols() == targets.cols(), "the targets and the atoms differ in their columns");
  const AtomIndex<T> index(atoms, Metric::abs_dot);
  const Index tile_size = index.batch_size(targets.rows());
  Stage stage("sparse codes", targets.rows());
  PerWorker<QueryBatch<T>> batches;
  PerWorker<std::vector<Coder>> all_coders;
  std::vector<Convergence> outcomes(targets.rows());

  const auto code_tile = [&](Tile tile, SparseRowWriter<T>& out) {
    QueryBatch<T>& batch = batches.get(tile.worker, index, tile_size);
    std::vector<Coder>& coders = all_coders.get(tile.worker);
    while (std::ssize(coders) < tile.size()) coders.emplace_back(index, options);
    std::vector<std::pair<Index, Request>> waiting;
    for (Index c = 0; c < tile.size(); ++c) {
      coders[c].start(targets, tile.begin + c);
      waiting.emplace_back(c, coders[c].first_request());
    }
    while (!waiting.empty()) {
      batch.clear();
      for (auto& [c, request] : waiting) {
        request.skip = options.skip_own ? tile.begin + c : -1;
        batch.add(coders[c].residual(), request);
      }
      batch.scan();
      Index unfinished = 0;
      for (Index slot = 0; slot < std::ssize(waiting); ++slot) {
        const Index c = waiting[slot].first;
        if (const auto next = coders[c].update(batch.matches(slot)))
          waiting[unfinished++] = {c, *next};
        checkpoint();
      }
      waiting.resize(unfinished);
    }
    for (Index c = 0; c < tile.size(); ++c) {
      coders[c].write(out);
      outcomes[tile.begin + c] = coders[c].convergence();
    }
    stage.advance(tile.size());
  };

  Codes<T> result{build_sparse<T>(targets.rows(), atoms.rows(), tile_size, code_tile), {}};
  Convergence& worst = result.convergence;
  for (const Convergence& row : outcomes) {
    worst = {std::max(worst.iterations, row.iterations), std::max(worst.residual, row.residual),
             worst.converged && row.converged};
  }
  return result;
}

}  // namespace fastsc
