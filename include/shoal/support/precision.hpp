#pragma once
/// \file
/// \ingroup support
/// The floating-point type that particles are computed in.

#include <cstddef>

namespace shoal {

/// The precision of a run. It is chosen at run time, and the model is the same for both.
enum class Precision {
  Double,  ///< 64-bit IEEE numbers.
  Single   ///< 32-bit IEEE numbers.
};

/// The size of one number.
constexpr std::size_t bytes_of(Precision precision) { return precision == Precision::Double ? 8 : 4; }

/// "double" or "single".
constexpr const char* name_of(Precision precision) { return precision == Precision::Double ? "double" : "single"; }

}  // namespace shoal
