#include "projected/unit_counter.hpp"

#include <array>
#include <bit>
#include <fastsc/core/parallel.hpp>
#include <utility>

#include "simd/dispatch.hpp"

namespace fastsc {

using simd::CountKernels;
using simd::Word;

constexpr int kMostDealtIntervals = 64;
constexpr Index kLeastUnitsToGather = 20;
constexpr Index kRowsAhead = 32;

UnitCounter::UnitCounter(const ConstRef<Bin>& bins, int n_intervals)
    : rows_(bins.rows()),
      cols_(bins.cols()),
      n_intervals_(n_intervals),
      words_(ceil_div(rows_, 64)),
      mark_words_(ceil_div(cols_ * n_intervals, 64)),
      sets_(cols_ * n_intervals * words_),
      marks_((rows_ + 1) * mark_words_ + simd::kCountPadding) {
  require(cols_ < std::numeric_limits<int>::max() / kItemsPerAxis, "X has too many columns");
  marks_.tail(mark_words_ + simd::kCountPadding).setZero();
  for_each_tile(words_, 64, [&](const Tile& tile) {
    std::array<Word, kItemsPerAxis> by_bin{};
    const Index stride = mark_words_;
    for (Index w = tile.begin; w < tile.end; ++w) {
      const auto block = bins.middleRows(64 * w, std::min<Index>(64, rows_ - 64 * w));
      Word* __restrict marks = marks_.data() + 64 * w * stride;
      std::fill_n(marks, block.rows() * stride, 0);
      for (Index j = 0; j < cols_; ++j) {
        if (block(0, j) == kMaxIntervals) {  // A constant column has no items.
          sets_(Eigen::seqN(j * n_intervals * words_ + w, n_intervals, words_)).setZero();
          continue;
        }
        for (Index p = 0; p < block.rows(); ++p) {
          const std::size_t place = j * n_intervals + block(p, j);
          by_bin[block(p, j)] |= Word{1} << p;
          marks[p * stride + place / 64] |= Word{1} << (place % 64);
        }
        for (int b = 0; b < n_intervals; ++b) {
          sets_[(j * n_intervals + b) * words_ + w] = std::exchange(by_bin[b], 0);
        }
      }
    }
  });
}

const Word* UnitCounter::rows_of(std::span<const int> unit, Workspace& space) const {
  space.set.resize(words_);
  const Word* set = rows_of(unit[0]);
  for (const int item : unit.subspan(1)) {
    simd::dispatch([&](auto isa) {
      CountKernels<isa>::intersect(set, rows_of(item), words_, space.set.data());
    });
    set = space.set.data();
  }
  return set;
}

Index UnitCounter::count_common(const Word* a, const Word* b) const {
  return simd::dispatch([&](auto isa) { return CountKernels<isa>::count_common(a, b, words_); });
}

UnitCounter::Listed UnitCounter::list_rows(std::span<const int> unit, Index size,
                                           Workspace& space) const {
  space.rows.resize(std::max(std::ssize(space.rows), size + simd::kTallyGroup));
  const Word* prefix = rows_of(unit.first(std::max<std::size_t>(1, unit.size() - 1)), space);
  simd::dispatch([&](auto isa) {
    CountKernels<isa>::list_common(prefix, rows_of(unit.back()), words_, space.rows.data());
  });
  return {marks_.data(), space.rows.data(), rows_};
}

UnitCounter::Listed UnitCounter::list_from_prefix(std::span<const int> unit, Index size,
                                                  Workspace& space) const {
  const auto prefix = unit.first(unit.size() - 1);
  if (!std::ranges::equal(prefix, space.prefix)) {
    space.prefix.assign(prefix.begin(), prefix.end());
    const Word* set = rows_of(prefix, space);
    space.prefix_size = count_common(set, set);
    space.prefix_marks.clear();
    space.dealt_axis = -1;
  }
  // Dealing pays for a unit that is one of many alike, or whose prefix has few rows.
  const bool typical = 2 * size < space.prefix_size && space.prefix_size < 2 * n_intervals_ * size;
  if (!typical && space.prefix_size > 2 * words_) return list_rows(unit, size, space);

  if (space.prefix_marks.empty()) {
    const int* rows = list_rows(prefix, space.prefix_size, space).rows;
    space.prefix_marks.resize((space.prefix_size + 1) * mark_words_ + simd::kCountPadding);
    Word* out = space.prefix_marks.data();
    for (Index p = 0, n = space.prefix_size, stride = mark_words_; p < n; ++p) {
      __builtin_prefetch(marks_.data() + rows[std::min(p + kRowsAhead, n - 1)] * stride);
      const Word* row = marks_.data() + rows[p] * stride;
      for (Index w = 0; w < stride; ++w) *out++ = row[w];
    }
  }
  const Index room = space.prefix_size + simd::kTallyGroup;
  const int axis = axis_of(unit.back());
  if (std::exchange(space.dealt_axis, axis) != axis) {
    if (space.dealt.size() < room * n_intervals_) space.dealt.resize(room * n_intervals_);
    std::array<int*, kMostDealtIntervals> ends{};
    for (int b = 0; b < n_intervals_; ++b) ends[b] = space.dealt.data() + b * room;
    simd::dispatch([&](auto isa) {
      CountKernels<isa>::deal_rows(space.prefix_marks.data(), mark_words_,
                                   Index{axis} * n_intervals_, space.prefix_size, ends.data());
    });
  }
  return {space.prefix_marks.data(), space.dealt.data() + bin_of(unit.back()) * room,
          space.prefix_size};
}

simd::Tally UnitCounter::tally(const Listed& list, Index size, Index first_word, Index used,
                               Workspace& space) const {
  const Index listed = round_up(size, simd::kTallyGroup);
  std::fill(list.rows + size, list.rows + listed, list.empty);
  const Index n_planes = std::bit_width(static_cast<std::size_t>(listed));
  const Index words = round_up(used, simd::kCountPadding);
  space.planes.assign(n_planes * words, 0);
  const simd::Tally tally{space.planes.data(), n_planes, words, used};
  simd::dispatch([&](auto isa) {
    CountKernels<isa>::add_rows(list.marks + first_word, mark_words_, list.rows, listed, tally);
  });
  return tally;
}

void UnitCounter::count_extensions(std::span<const int> unit, Index size,
                                   std::span<const int> items, Index min_count, Workspace& space,
                                   std::vector<int>& counts) const {
  counts.assign(items.size(), 0);
  if (items.empty()) return;
  const Index first_word = place_of(items.front()) / 64;
  const Index used = place_of(items.back()) / 64 + 1 - first_word;

  // Rough cycles: a pass over the bitset for each item, or a tally of the unit's rows.
  if (std::ssize(items) * (words_ + 8) <= 5 * words_ + (size + 32) * (2 + used / 2)) {
    const Word* set = rows_of(unit, space);
    std::ranges::transform(items, counts.begin(),
                           [&](int item) { return count_common(set, rows_of(item)); });
    return;
  }
  // The items are also the units that will come next with this prefix.
  const bool shared = unit.size() > 1 && n_intervals_ <= kMostDealtIntervals &&
                      std::ssize(items) >= kLeastUnitsToGather;
  const Listed list = shared ? list_from_prefix(unit, size, space) : list_rows(unit, size, space);
  const simd::Tally found = tally(list, size, first_word, used, space);
  Index word = -1;
  Word enough = 0;
  for (Index p = 0; p < std::ssize(items); ++p) {
    const std::size_t place = place_of(items[p]) - 64 * first_word;
    if (std::cmp_not_equal(word, place / 64)) {  // Compare 64 counters at once, low bits first.
      word = static_cast<Index>(place / 64);
      enough = ~Word{0};
      for (Index b = 0; b < found.n_planes; ++b) {
        const Word plane = found.planes[b * found.words + word];
        enough = (min_count >> b) % 2 == 1 ? enough & plane : enough | plane;
      }
    }
    if ((enough >> (place % 64)) % 2 == 0) continue;
    for (Index b = 0; b < found.n_planes; ++b) {
      counts[p] |= static_cast<int>((found.planes[b * found.words + word] >> (place % 64)) % 2)
                   << b;
    }
  }
}

}  // namespace fastsc
