#include "distribution/normal_quantile.hpp"

#include <vector>

#include "distribution/limits.hpp"

namespace shoal {
namespace {

// Horner's rule on the even and the odd powers separately, so that a processor can work on both at once.
Real long_polynomial(const Real& x, const std::vector<double>& coefficients) {
  const Real squared = square(x);
  Real even = coefficients[coefficients.size() - 2], odd = coefficients.back();
  for (std::size_t k = coefficients.size() - 2; k > 0; k -= 2) {
    even = even * squared + coefficients[k - 2];
    odd = odd * squared + coefficients[k - 1];
  }
  return odd * x + even;
}

}  // namespace

Real normal_above(const Real& above, const Real& below) {
  const Real inverse = 1 / (12 - log(4 * above * below));
  if (in_single()) {
    return (below - above) * long_polynomial(37.84987239253405 * inverse - 2.154156032711171,
                                             {3.11045097, -2.37132928, 0.446340112, -0.0725516834, 0.222070629,
                                              -0.0159079015, -0.0639826031, -0.0455006446, 0.0337910334, 0.0257291365,
                                              -0.00833731475, -0.0107716212, 0.00145432775, 0.00185902244});
  }
  return (below - above) *
         long_polynomial(
             32.14698376031415 * inverse - 1.6789153133595125,
             {3.5457985750043925,    -2.9923911649809396,     0.73058944074087984,     -0.37507097892326646,
              0.41614870097749368,   0.032966077607329329,    0.026297735898257769,    -0.18955043492146509,
              -0.039914417209685409, 0.073192751776053,       0.086727144133121034,    -0.020319184038479564,
              -0.053872839423330793, -0.021420181502261305,   0.021880754601159361,    0.027972434070650254,
              0.0027908523599372978, -0.021072128051866645,   -0.010680277978223006,   0.010670409717602808,
              0.0087512867567672327, -0.0039112995210270982,  -0.0040621039358451983,  0.00095966874633357394,
              0.00110079916933987,   -0.00014443116035786459, -0.00013050663657005726, 7.45403926330946e-06});
}

}  // namespace shoal
