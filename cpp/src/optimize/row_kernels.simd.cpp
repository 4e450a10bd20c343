#include "optimize/row_kernels.hpp"

#include "optimize/closed_forms.hpp"
#include "simd/vec.hpp"

namespace fastsc::simd {
namespace {

/// Calls `body(get, put)` along a row: on whole registers, then on the scalars left over.
template <class T, class Body>
void along(Index count, const Body& body) {
  Index j = 0;
  for (; j + kLanes<T> <= count; j += kLanes<T>) {
    body([j](const T* from) { return load(from + j); }, [j](T* to, Vec<T> v) { store(to + j, v); });
  }
  for (; j < count; ++j) {
    body([j](const T* from) { return from[j]; }, [j](T* to, T v) { to[j] = v; });
  }
}

template <class T>
struct SumOfProducts {
  Vec<T> lanes = {};
  T rest = 0;

  void add(Vec<T> a, Vec<T> b) { lanes += a * b; }
  void add(T a, T b) { rest += a * b; }
  void add(auto v) { add(v, v); }
  [[nodiscard]] T total() const { return sum_lanes<T>(lanes) + rest; }
};

}  // namespace

template <Isa isa, class T>
void RowKernels<isa, T>::shrink(Shape shape, T p, T t, const T* weights, Index count, T* v) {
  with_closed_form(shape, p, [&](auto formula) {
    along<T>(count, [&](auto get, auto put) {
      put(v, formula(get(v), weights != nullptr ? t * get(weights) : t - decltype(get(v)){}));
    });
  });
}

template <Isa isa, class T>
void RowKernels<isa, T>::combine(T keep, T a, const T* x, T b, const T* y, Index count, T* out) {
  along<T>(count, [&](auto get, auto put) {
    const auto sum = a * get(x) + b * get(y);
    put(out, keep == 0 ? sum : keep * get(out) + sum);
  });
}

template <Isa isa, class T>
void RowKernels<isa, T>::prox_input(const T* c, const T* copy, const T* multiplier, T mu,
                                    T relaxation, Index count, T* out) {
  const T step = 1 / mu;
  along<T>(count, [&](auto get, auto put) {
    put(out, relaxation * get(c) + (1 - relaxation) * get(copy) + step * get(multiplier));
  });
}

template <Isa isa, class T>
void RowKernels<isa, T>::commit(const T* c, const T* input, const T* next, T mu, Index count,
                                T* copy, T* multiplier, Squares& sums) {
  SumOfProducts<T> gap;
  SumOfProducts<T> change;
  SumOfProducts<T> size;
  SumOfProducts<T> removed;
  along<T>(count, [&](auto get, auto put) {
    const auto value = get(next);
    const auto scaled = get(input) - value;
    gap.add(get(c) - value);
    change.add(get(copy) - value);
    size.add(value);
    removed.add(scaled);
    put(copy, value);
    put(multiplier, mu * scaled);
  });
  sums.gap += gap.total();
  sums.change += change.total();
  sums.copy += size.total();
  sums.multiplier += removed.total();
}

template <Isa isa, class T>
void RowKernels<isa, T>::secular_sums(const T* poles, const T* weights, T r, Index count, T& sum,
                                      T& slope) {
  SumOfProducts<T> squares;
  SumOfProducts<T> cubes;
  along<T>(count, [&](auto get, auto) {
    const auto inverse = 1 / (get(poles) + r);
    const auto once = get(weights) * inverse;
    squares.add(once, inverse);
    cubes.add(once * inverse, inverse);
  });
  sum += squares.total();
  slope += cubes.total();
}

template struct RowKernels<kIsa, float>;
template struct RowKernels<kIsa, double>;

}  // namespace fastsc::simd
