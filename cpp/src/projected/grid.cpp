#include <cmath>
#include <fastsc/core/parallel.hpp>
#include <fastsc/projected/grid.hpp>
#include <limits>

namespace fastsc {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Extent {
  double low = kInfinity;
  double high = -kInfinity;
  void include(const Extent& other) {
    low = std::min(low, other.low);
    high = std::max(high, other.high);
  }
};

/// Runs `visit(row, extents)` over all rows and merges the workers' extents.
template <class Visit>
std::vector<Extent> gather_extents(Index rows, Index cols, Index count, const Visit& visit) {
  std::vector<std::vector<Extent>> parts(thread_count(), std::vector<Extent>(count));
  for_each_tile(rows, tile_size_for(cols), [&](const Tile& tile) {
    for (Index i = tile.begin; i < tile.end; ++i) visit(i, parts[tile.worker].data());
  });
  for (const auto& part : parts) {
    for (Index e = 0; e < count; ++e) parts[0][e].include(part[e]);
  }
  return std::move(parts[0]);
}

/// A `T` with few decimal digits from `allowed`, within a hundredth of `width` of `edge`.
template <class T>
double shortest_decimal(double edge, double width, const Extent& allowed) {
  const double first_digit = std::ceil(-std::log10(width / 100));
  for (int extra = 0; extra <= std::numeric_limits<T>::digits10; ++extra) {
    // Powers of ten are exact only as whole numbers.
    const double digit = first_digit + extra;
    const double power = std::pow(10.0, std::abs(digit));
    const double steps = digit > 0 ? edge * power : edge / power;
    for (const double whole : {std::round(steps), std::floor(steps), std::ceil(steps)}) {
      const double candidate = static_cast<T>(digit > 0 ? whole / power : whole * power);
      if (std::isfinite(candidate) && allowed.low <= candidate && candidate <= allowed.high) {
        return candidate + 0.0;  // Not -0.
      }
    }
  }
  return static_cast<T>(std::clamp(edge, allowed.low, allowed.high));
}

/// Writes the edges of a column whose intervals hold the values in `held`.
template <class T>
void write_edges(const Extent& range, std::span<const Extent> held, double* edges) {
  const Index count = std::ssize(held);
  const double width = range.high / count - range.low / count;
  Extent allowed{-kInfinity, range.low};
  for (Index k = 0; k <= count; ++k) {
    const auto next = std::find_if(held.begin() + k, held.end(),
                                   [](const Extent& values) { return values.low <= values.high; });
    allowed.high = next == held.end() ? kInfinity : next->low;
    if (k == count) allowed.low = range.high;
    const double exact = std::lerp(range.low, range.high, static_cast<double>(k) / count);
    edges[k] = shortest_decimal<T>(exact, width, allowed);
    if (k + 1 >= count) continue;
    const T above = std::nextafter(static_cast<T>(held[k].high), std::numeric_limits<T>::max());
    allowed.low = std::max<double>(edges[k], above);
  }
}

}  // namespace

template <class T>
Grid make_grid(const ConstRef<T>& X, int n_intervals) {
  require(n_intervals >= 2 && n_intervals <= kMaxIntervals, "n_intervals must be from 2 to 255");
  require(X.size() > 0 && X.rows() <= std::numeric_limits<int>::max(),
          "X needs a column, and from 1 to 2^31 - 1 rows");
  const Index d = X.cols();
  const auto ranges = gather_extents(X.rows(), d, d, [&](Index i, Extent* extents) {
    const T* row = X.row(i).data();
    T zero_if_finite = 0;
    for (Index j = 0; j < d; ++j) {
      extents[j].include({row[j], row[j]});
      zero_if_finite += row[j] * 0;
    }
    require(zero_if_finite == 0, "X holds NaN or infinity");
  });

  // bin = (x * shrink - origin) * slope + nudge. Shrinking by a power of two is exact and keeps
  // any range finite. The nudge puts a value that is on a border up to round-off above it.
  Matrix<double> affine = Matrix<double>::Zero(4, d);
  std::vector<int> top(d);
  for (Index j = 0; j < d; ++j) {
    const auto [low, high] = ranges[j];
    top[j] = low < high ? n_intervals - 1 : 0;
    if (low == high) continue;
    const double shrink = std::ldexp(1.0, -std::max(std::ilogb(std::max(-low, high)), -1000));
    const double slope = n_intervals / (high * shrink - low * shrink);
    const double nudge = std::min(1e-3, 4 * std::numeric_limits<T>::epsilon() * slope);
    affine.col(j) << shrink, low * shrink, slope, nudge;
  }

  Grid grid{Matrix<double>(d, n_intervals + 1), Matrix<Bin>(X.rows(), d)};
  const auto held = gather_extents(X.rows(), d, d * n_intervals, [&](Index i, Extent* extents) {
    const T* row = X.row(i).data();
    const double* map = affine.data();
    const int* last = top.data();
    Bin* __restrict bins = grid.bins.row(i).data();
    for (Index j = 0, cols = d, stride = n_intervals; j < cols; ++j) {
      const double x = row[j];
      const double place = (x * map[j] - map[cols + j]) * map[2 * cols + j] + map[3 * cols + j];
      const int bin = std::min(static_cast<int>(place), last[j]);
      extents[j * stride + bin].include({x, x});
      bins[j] = static_cast<Bin>(last[j] > 0 ? bin : kMaxIntervals);
    }
  });
  for (Index j = 0; j < d; ++j) {
    if (top[j] == 0) {
      grid.edges.row(j).setConstant(ranges[j].low);
    } else {
      write_edges<T>(ranges[j], std::span(held).subspan(j * n_intervals, n_intervals),
                     grid.edges.row(j).data());
    }
  }
  return grid;
}

template Grid make_grid(const ConstRef<float>&, int);
template Grid make_grid(const ConstRef<double>&, int);

}  // namespace fastsc
