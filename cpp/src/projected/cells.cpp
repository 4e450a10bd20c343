#include <array>
#include <fastsc/core/parallel.hpp>
#include <fastsc/projected/grid.hpp>

#include "projected/tuple_set.hpp"

namespace fastsc {
namespace {

TupleSet index_cells(std::span<const Bin> cells, Index width) {
  require(width > 0 && std::ssize(cells) % width == 0, "each cell needs one bin per dimension");
  TupleSet set(width);
  for (auto cell = cells.begin(); cell != cells.end(); cell += width) {
    set.add(std::vector<int>(cell, cell + width - 1), cell[width - 1]);
  }
  set.build_index();
  return set;
}

/// Appends the positions of the box's cells to `found`; false, appending none, if one is missing.
bool collect(const TupleSet& cells, const Box& box, std::vector<int>& found) {
  const std::size_t before = found.size();
  for (std::vector<int> cell = box.first;;) {
    found.push_back(cells.find(cell));
    if (found.back() < 0) {
      found.resize(before);
      return false;
    }
    Index axis = 0;
    for (; axis < cells.width() && cell[axis] == box.last[axis]; ++axis) {
      cell[axis] = box.first[axis];
    }
    if (axis == cells.width()) return true;
    ++cell[axis];
  }
}

struct Region {
  Box box;
  std::vector<int> cells;
};

Region grow(const TupleSet& cells, int seed) {
  const std::vector<int> start(cells[seed].begin(), cells[seed].end());
  Region region{{start, start}, {seed}};
  for (Index axis = 0; axis < cells.width(); ++axis) {
    for (const int step : {-1, 1}) {
      int& side = step < 0 ? region.box.first[axis] : region.box.last[axis];
      for (Box face = region.box;; side += step) {
        face.first[axis] = face.last[axis] = side + step;
        if (!collect(cells, face, region.cells)) break;
      }
    }
  }
  return region;
}

}  // namespace

std::vector<int> rows_in_cells(const ConstRef<Bin>& bins, std::span<const int> dimensions,
                               std::span<const Bin> cells) {
  const Index width = std::ssize(dimensions);
  const TupleSet set = index_cells(cells, width);
  for (const int axis : dimensions) require(axis >= 0 && axis < bins.cols(), "no such dimension");
  std::vector<std::array<bool, kMaxIntervals + 1>> used(width);
  for (Index p = 0; p < std::ssize(cells); ++p) used[p % width][cells[p]] = true;

  std::vector<int> rows;
  std::vector<int> cell(width);
  for (int i = 0; i < bins.rows(); ++i) {
    bool possible = true;
    for (Index a = 0; a < width; ++a) possible &= used[a][cell[a] = bins(i, dimensions[a])];
    if (possible && set.find(cell) >= 0) rows.push_back(i);
  }
  return rows;
}

std::vector<Box> cover_with_boxes(std::span<const Bin> cells, Index n_dimensions) {
  const TupleSet set = index_cells(cells, n_dimensions);
  std::vector<int> layers(set.size());
  std::vector<Region> regions;
  for (int seed = 0; seed < set.size(); ++seed) {
    if (layers[seed] > 0) continue;
    checkpoint();
    for (const int cell : regions.emplace_back(grow(set, seed)).cells) ++layers[cell];
  }
  std::ranges::stable_sort(regions, std::greater(), [](const Region& r) { return r.cells.size(); });
  std::vector<Box> boxes;
  for (auto region = regions.rbegin(); region != regions.rend(); ++region) {
    if (std::ranges::all_of(region->cells, [&](int cell) { return layers[cell] > 1; })) {
      for (const int cell : region->cells) --layers[cell];
    } else {
      boxes.push_back(std::move(region->box));
    }
  }
  std::ranges::reverse(boxes);
  return boxes;
}

}  // namespace fastsc
