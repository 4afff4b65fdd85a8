// Computes random numbers and fast functions for `shoal selftest` to compare with the host's. The first two work-items
// use random words of all zeros and all ones.

kernel void known_answers(const uint count, global uint4* all_words, global real* values) {
  const uint i = (uint)get_global_id(0);
  if (i >= count) return;
  all_words[i] = random_block((uint2)(i, 3 * i), i, 5 * i, 7 * i, 9 * i);
  const uint4 words = i < 2 ? (uint4)(-i) : all_words[i];
  const real2 uniforms = uniform_pair(words, 0), normals = normal_pair(words, 0);
  const real x = 160 * uniforms.y - 80, own[] = {uniforms.x,
                                                 normals.x,
                                                 normals.y,
                                                 x,
                                                 real_exp(x),
                                                 log1p_exp(x),
                                                 exp2_of_weight(-fabs(x) / 2),
                                                 log_of_exps(4 * uniforms.x),
                                                 real_pow(real_exp(x / 4), 8 * uniforms.x - 4),
                                                 real_exp(x / 4),
                                                 8 * uniforms.x - 4};
  for (uint k = 0; k < 11; ++k) values[k * count + i] = own[k];
}

// Tests divisions and square roots whose exact results are whole numbers. It sets `wrong` if the device's result is
// inexact, or if division.cl fails to correct an error of up to 3 ULP.
kernel void whole_quotients(const uint count, global uint* wrong) {
  const uint i = (uint)get_global_id(0);
  if (i >= count) return;
  const real quotient = i / 61 + 1, divisor = i % 61 + 2, dividend = quotient * divisor, square = quotient * quotient;
  const real rough = quotient * (1 + ((int)(i % 7) - 3) * REAL(0x1p-23f, 0x1p-52));
  wrong[i] = real_div(dividend, divisor) != quotient || refined_quotient(rough, dividend, divisor) != quotient ||
             real_sqrt(square) != quotient || refined_root(rough, square) != quotient ||
             real_div(divisor, (real)INFINITY) != 0 || real_div(divisor, divisor - divisor) != INFINITY ||
             real_sqrt(divisor - divisor) != 0;
}
