#pragma once
// The Cholesky factorisation of a large matrix, recorded as loops over blocks of 4 by 4 elements. It cannot be
// differentiated.

#include "trace/matrix/factorisation.hpp"
#include "trace/matrix/rule.hpp"
#include "trace/work_array.hpp"

namespace shoal {

// If the matrix is large enough to be factorised by loops, gives the MatrixRule that computes its elements. Otherwise
// it gives null.
SharedRule rule_for_cholesky(const Matrix& square);

class BlockedCholesky {
 public:
  // Records the factorisation. A positive definite matrix of constants is factorised at once, on the host.
  explicit BlockedCholesky(const MatrixRule& square);

  // The lower factor, with zeros above its diagonal.
  SharedRule lower() const;
  // The lower factor, valid only on and below the diagonal. It is quicker to read than lower().
  const MatrixRule& triangle() const { return *triangle_; }
  // The inverse of the matrix, valid only on and below the diagonal.
  SharedRule inverse() const;

  Definiteness facts;

 private:
  std::size_t size_;
  SharedRule triangle_;
};

}  // namespace shoal
