#pragma once

#include <cstdint>
#include <fastsc/core/rows.hpp>

namespace fastsc {

enum class Norm : std::uint8_t { l2, max };

/// Each row divided by its norm, at any scale of the numbers. Zero rows stay zero.
template <class T>
DenseOrSparse<T> normalize_rows(const Rows<T>& X, Norm norm = Norm::l2);

struct Copies {
  Labels original;  ///< The row that each row repeats: itself, if it is the first of its kind.
  Labels sign;      ///< -1 where it repeats that row's negative, else 1.
};

/// Finds rows within `tolerance` of one another. A repeated row would be coded by its twin alone
/// and fall out of the graph, so self-expressive methods work on the originals only.
template <class T>
Copies find_copies(const Rows<T>& X, double tolerance, bool up_to_sign);

}  // namespace fastsc
