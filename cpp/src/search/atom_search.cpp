#include "search/atom_search.hpp"

#include <fastsc/core/parallel.hpp>
#include <utility>

#include "core/length.hpp"
#include "simd/dispatch.hpp"

namespace fastsc {
namespace {

using simd::kPanelAtoms;
using simd::kQuantumLength;
using simd::kQueryGroup;

constexpr Index kMaxBatch = 40 * kQueryGroup;
constexpr Index kBatchBytes = Index{192} * 1024;
constexpr Index kMinBatches = 16;
// Atoms scanned between looks at the lists. It starts small, until thresholds have risen.
constexpr Index kMaxChunk = 512;
constexpr Index kMaxListed = 2048;
// The relative error allowed for sums in single precision.
constexpr double kFloatError = 2e-5;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// Zero for a length that is zero, not finite, or so small that the factor would overflow.
double to_quantum(double length) {
  return length > kQuantumLength * std::numeric_limits<double>::min() ? kQuantumLength / length : 0;
}

/// Writes `row` at quantum length as member `member` of a group of `group_size` packed vectors.
template <class T>
void quantise(const Vector<T>& row, double length, std::int16_t* group, Index member,
              Index group_size) {
  constexpr double kShift = 32768;  // Truncation rounds down only for positive numbers.
  const double factor = to_quantum(length);
  std::int16_t* out = group + 2 * member;
  for (Index j = 0; j < row.size(); ++j) {
    const int shifted = static_cast<int>((factor > 0 ? row[j] * factor : 0) + (kShift + 0.5));
    out[(j & ~Index{1}) * group_size + (j & 1)] =
        static_cast<std::int16_t>(shifted - static_cast<int>(kShift));
  }
}

}  // namespace

template <class T>
AtomIndex<T>::AtomIndex(const Rows<T>& atoms, Metric metric)
    : atoms_(atoms),
      metric_(metric),
      padded_count_(round_up(atoms.rows(), kPanelAtoms)),
      pairs_(ceil_div(atoms.cols(), 2)),
      centre_(Vector<T>::Zero(atoms.cols())),
      lengths_(padded_count_),
      biases_(padded_count_, kInfinity) {
  const Index n = atoms.rows();
  require(n > 0 && atoms.cols() > 0, "there are no rows or no columns to search");
  require(padded_count_ <= std::numeric_limits<int>::max(), "a search is limited to 2^31 rows");
  Vector<double> lengths(n);
  if (atoms.is_sparse()) {
    SparseMatrix<float> scaled = atoms.sparse().template cast<float>();
    float* out = scaled.valuePtr();
    for (Index i = 0; i < n; ++i) {
      lengths[i] = length_of(atoms.values(i));
      for (const T value : atoms.values(i))
        *out++ = static_cast<float>(value * to_quantum(lengths[i]));
    }
    columns_ = scaled.transpose();
  } else {
    if (metric == Metric::euclidean) {
      for (Index i = 0; i < n; ++i) centre_ += atoms.dense().row(i).transpose() / static_cast<T>(n);
    }
    panels_.setZero(2 * pairs_ * padded_count_);
    for_each_tile(n, round_up(tile_size_for(atoms.cols()), kPanelAtoms), [&](Tile tile) {
      Vector<T> row;
      for (Index i = tile.begin; i < tile.end; ++i) {
        row = atoms.dense().row(i).transpose() - centre_;
        lengths[i] = length_of(row);
        const Index member = i % kPanelAtoms;
        quantise(row, lengths[i], &panels_[2 * pairs_ * (i - member)], member, kPanelAtoms);
      }
    });
  }
  require(lengths.allFinite(), "the rows to search hold NaN or infinity");
  longest_ = lengths.maxCoeff() > 0 ? lengths.maxCoeff() : 1;
  for (Index i = 0; i < n; ++i) {
    const double length = lengths[i] / longest_;
    lengths_[i] = static_cast<float>(length);
    biases_[i] = metric == Metric::euclidean ? static_cast<float>(length * length / 2) : 0;
  }
}

template <class T>
Index AtomIndex<T>::batch_size(Index queries) const {
  const Index size = std::min({kMaxBatch, kBatchBytes / (4 * pairs_), queries / kMinBatches});
  return round_up(std::max(size, atoms_.is_sparse() ? 1 : 4 * kQueryGroup), kQueryGroup);
}

template <class T>
QueryBatch<T>::QueryBatch(const AtomIndex<T>& index, Index capacity)
    : index_(index), queries_(capacity, index.atoms_.cols()), slots_(capacity), lists_(capacity) {
  if (index.atoms_.is_sparse()) {
    products_.resize(index.padded_count_);
  } else {
    quantised_.setZero(2 * index.pairs_ * round_up(capacity, kQueryGroup));
  }
}

template <class T>
Index QueryBatch<T>::add(const T* query, const Request& request) {
  const Index slot = size_++;
  queries_.row(slot) = Eigen::Map<const Vector<T>>(query, queries_.cols());
  centred_ = queries_.row(slot).transpose() - index_.centre_;
  const double length = length_of(centred_);
  require(std::isfinite(length), "a query holds NaN or infinity");
  if (!index_.atoms_.is_sparse()) {
    const Index member = slot % kQueryGroup;
    quantise(centred_, length, &quantised_[2 * index_.pairs_ * (slot - member)], member,
             kQueryGroup);
  }

  Slot& state = slots_[slot];
  state.request = request;
  state.limit = static_cast<int>(std::min(2 * request.count + 4, kMaxListed));
  state.matches.clear();
  if (const Index room = state.limit + kMaxChunk + 1; std::ssize(state.ids) < room) {
    state.ids.resize(room);
    state.upper.resize(room);
    state.lower.resize(room);
  }
  // For distances, -|q - a|^2 = 2 (q.a - |a|^2 / 2) - |q|^2.
  const double longest = index_.longest_;
  const bool distances = index_.metric_ == Metric::euclidean;
  const double query_unit = distances || length == 0 ? longest : length;
  state.unit = (distances ? 2 : 1) * longest * query_unit;
  state.offset = distances ? length * length : 0;
  lists_[slot] = {
      .weight = static_cast<float>(length / query_unit / (kQuantumLength * kQuantumLength)),
      .threshold = -kInfinity,
      .skip = static_cast<int>(request.skip),
      .size = 0,
      .ids = state.ids.data(),
      .upper = state.upper.data(),
      .lower = state.lower.data()};
  // Just under the floor, since the screen's test is strict.
  raise_threshold(slot, request.floor - kFloatError * (std::abs(request.floor) + state.offset));
  lists_[slot].threshold = std::nextafter(lists_[slot].threshold, -kInfinity);
  return slot;
}

template <class T>
void QueryBatch<T>::scan() {
  if (!index_.atoms_.is_sparse()) return scan_range(0, size_);
  const Rows<float> columns(index_.columns_);
  for (Index slot = 0; slot < size_; ++slot) {
    const Rows<T> query(&queries_(slot, 0), 1, queries_.cols(), queries_.cols());
    const double factor = to_quantum(length_of(query.values(0)));
    products_.setZero();
    query.for_each_nonzero(0, [&](int column, T value) {
      const auto weight = static_cast<float>(value * factor);
      columns.add_to({&column, 1}, &weight, products_.data());
    });
    scan_range(slot, 1);
  }
}

template <class T>
void QueryBatch<T>::scan_range(Index first_slot, Index slots) {
  const bool sparse = index_.atoms_.is_sparse();
  // Rounding moves each of the two vectors by at most sqrt(d) / 2.
  const double moved = sparse ? 0 : std::sqrt(static_cast<double>(queries_.cols())) / 2;
  const double slack =
      moved * (2 * kQuantumLength + moved) + kFloatError * kQuantumLength * kQuantumLength;
  const simd::ScreenAtoms atoms{index_.panels_.data(),     index_.lengths_.data(),
                                index_.biases_.data(),     index_.pairs_,
                                static_cast<float>(slack), index_.metric_ == Metric::abs_dot};
  for (Index begin = 0, end = 0; begin < index_.padded_count_; begin = end) {
    end = std::min(index_.padded_count_, begin + std::clamp(begin, kPanelAtoms, kMaxChunk));
    simd::dispatch([&](auto isa) {
      using Kernels = simd::ScreenKernels<isa>;
      if (sparse)
        return Kernels::scan_products(atoms, begin, end, products_.data(), lists_[first_slot]);
      Kernels::scan(atoms, begin, end, quantised_.data(), lists_.data(), slots);
    });
    for (Index slot = first_slot; slot < first_slot + slots; ++slot) {
      if (lists_[slot].size <= slots_[slot].limit) continue;
      tighten(slot);
      // Ties, or an open count: the bounds cannot shorten the list.
      if (4 * lists_[slot].size > 3 * slots_[slot].limit) score_shortlist(slot);
    }
    if (!sparse) checkpoint();
  }
}

template <class T>
std::span<Match<T>> QueryBatch<T>::matches(Index slot) {
  tighten(slot);
  score_shortlist(slot);
  return slots_[slot].matches;
}

template <class T>
void QueryBatch<T>::tighten(Index slot) {
  simd::dispatch([&](auto isa) {
    simd::ScreenKernels<isa>::tighten(lists_[slot], static_cast<int>(slots_[slot].request.count));
  });
}

template <class T>
void QueryBatch<T>::score_shortlist(Index slot) {
  Slot& state = slots_[slot];
  const std::span<const int> ids(state.ids.data(), std::exchange(lists_[slot].size, 0));
  const Metric metric = index_.metric_;
  values_.resize(ids.size());
  if (metric == Metric::euclidean) {
    index_.atoms_.squared_distance(ids, &queries_(slot, 0), values_.data());
  } else {
    index_.atoms_.dot(ids, &queries_(slot, 0), values_.data());
  }
  auto& matches = state.matches;
  for (std::size_t p = 0; p < ids.size(); ++p) {
    const T value = values_[p];
    require(std::isfinite(value), "products of the rows overflow: rescale the data");
    const T score = metric == Metric::dot       ? value
                    : metric == Metric::abs_dot ? std::abs(value)
                                                : -value;
    if (score >= state.request.floor) matches.push_back({score, value, ids[p]});
  }
  if (const Index count = state.request.count; std::ssize(matches) > count) {
    std::nth_element(matches.begin(), matches.begin() + count - 1, matches.end(),
                     [](const auto& a, const auto& b) { return better(a, b); });
    matches.resize(count);
    raise_threshold(slot, matches.back().score);
  }
}

template <class T>
void QueryBatch<T>::raise_threshold(Index slot, double score) {
  const auto threshold = static_cast<float>((score + slots_[slot].offset) / slots_[slot].unit);
  lists_[slot].threshold = std::max(lists_[slot].threshold, threshold);
}

template class AtomIndex<float>;
template class AtomIndex<double>;
template class QueryBatch<float>;
template class QueryBatch<double>;

}  // namespace fastsc
