#pragma once
// Cholesky's factorisation of a large matrix, as loops over blocks of 4 by 4 elements. No derivative passes through it.

#include "trace/matrix/factorisation.hpp"
#include "trace/matrix/rule.hpp"
#include "trace/work_array.hpp"

namespace shoal {

// The rule of a square matrix, if its factorisation is to be a loop.
SharedRule rule_for_cholesky(const Matrix& square);

class BlockedCholesky {
 public:
  // A positive definite matrix of constants is factorised at once, on the host.
  explicit BlockedCholesky(const MatrixRule& square);

  // The lower factor, with zeros above its diagonal.
  SharedRule lower() const;
  // Its elements on and below the diagonal, which are quicker to read.
  const MatrixRule& triangle() const { return *triangle_; }
  // The inverse of the matrix, on and below the diagonal.
  SharedRule inverse() const;

  Definiteness facts;

 private:
  std::size_t size_;
  SharedRule triangle_;
};

}  // namespace shoal
