#pragma once
// Correlation matrices from their canonical partial correlations, each of which may be anywhere from -1 to 1 whatever
// the others are. Every Vector here holds the elements below a matrix's diagonal, row after row. `kind` says whether
// they are those of the correlation matrix or of its Cholesky factor.

#include <shoal/distribution/distribution.hpp>
#include <shoal/trace/matrix.hpp>

namespace shoal {

inline bool holds_correlations(Support::Kind kind) {
  return kind == Support::Kind::Correlations || kind == Support::Kind::CholeskyCorrelations;
}

// The number of rows of a matrix with `size` elements below its diagonal. Throws a ModelError if there is none.
std::size_t rows_for_correlations(std::size_t size);

// Whether the elements are those of a positive definite correlation matrix.
Bool is_definite(Support::Kind kind, const Vector& elements);

struct FromPartials {
  Vector elements;
  Bool exact;  // False if a partial correlation was shrunk so that the matrix is not singular to rounding.
};

// `complements` holds 1 - z^2 for each partial correlation z, which the caller can compute without cancellation.
FromPartials from_partial_correlations(Support::Kind kind, const Vector& partials, const Vector& complements);

Vector to_partial_correlations(Support::Kind kind, const Vector& elements);

}  // namespace shoal
