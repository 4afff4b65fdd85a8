// Turns random words into uniform and normal draws, as compiler/philox.hpp specifies. Random123's source must come
// before this file.

INLINE uint4 random_block(uint2 key, uint particle, uint step, uint site, uint iteration) {
  const philox4x32_key_t k = {{key.x, key.y}};
  const philox4x32_ctr_t counter = {{particle, step, site, iteration}};
  const philox4x32_ctr_t words = philox4x32(counter, k);
  return (uint4)(words.v[0], words.v[1], words.v[2], words.v[3]);
}

// For stratified resampling: the random words of the pair of strata that includes `stratum`. See schemes.inl.
INLINE uint2 stratum_words(ulong grid_bits, uint stratum) {
  const philox2x32_key_t key = {{(uint)grid_bits}};
  const philox2x32_ctr_t counter = {{stratum / 2, (uint)(grid_bits >> 32)}};
  const philox2x32_ctr_t words = philox2x32(counter, key);
  return (uint2)(words.v[0], words.v[1]);
}

#if DOUBLE
INLINE double as_uniform(uint low, uint high) {
  return as_double(upsample(high, low) >> 12 | 0x3FF0000000000000ul) - (1 - 0x1p-53);
}

INLINE real2 uniform_pair(uint4 words, uint pair) {
  return (real2)(as_uniform(words.x, words.y), as_uniform(words.z, words.w));
}

INLINE real2 normal_pair(uint4 words, uint pair) {
  const real2 u = uniform_pair(words, pair);
  const real half_turns = fma(2.0, u.y, -1.0), from_axis = 0.5 - fabs(half_turns);
  return sqrt(-2 * log_of_uniform(u.x)) *
         (real2)(sin_pi(from_axis), copysign(sin_pi(0.5 - fabs(from_axis)), half_turns));
}
#else
INLINE float as_uniform(uint bits) { return fmin(fma((float)(int)(bits >> 1), 0x1p-31f, 0x1p-32f), 0x1.fffffep-1f); }

INLINE real2 uniform_pair(uint4 words, uint pair) {
  return (real2)(as_uniform(pair ? words.z : words.x), as_uniform(pair ? words.w : words.y));
}

INLINE real2 normal_pair(uint4 words, uint pair) {
  const float u = uniform_pair(words, pair).x, turn = (float)as_int(pair ? words.w : words.y);
#if NATIVE
  const float angle = turn * (0x1p-31f * M_PI_F);
  return approximate_sqrt(fabs(approximate_log2(u)) * (2 * M_LN2_F)) *
         (real2)(approximate_cos(angle), approximate_sin(angle));
#else
  return sqrt(-2 * log(u)) * (real2)(cospi(turn * 0x1p-31f), sinpi(turn * 0x1p-31f));
#endif
}
#endif
