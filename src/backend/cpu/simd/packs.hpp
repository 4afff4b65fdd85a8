#pragma once
// The weights and history of a pack of tiny filters, whose lanes are laid out as [particle][filter]: see
// pack_stepper.hpp.

#include "backend/cpu/simd/sweep.hpp"

namespace shoal::cpu {
namespace {

// Sets each lane of `out` to that of `in`, minus its filter's entry in `values`. A row need not be a whole number of
// vectors: whatever its last vector writes into the next row is overwritten when that row is done.
template <class real>
SHOAL_INLINE void subtract_by_filter(real* out, const real* in, const real* values, size_t filters, size_t lanes) {
  for (size_t row = 0; row < lanes; row += filters) {
    for (size_t k = 0; k < filters; k += width<real>) store(out + row + k, load(in + row + k) - load(values + k));
  }
}

template <class real>
void weigh_pack(const PackWeights<real>& job) {
  using V = Vec<real>;
  const auto [filters, particles, start, factors, log_weights, normalised, weights, log_means, effective_sizes] = job;
  const size_t lanes = filters * particles;
  for (size_t i = 0; i < lanes; i += width<real>) {
    store(log_weights + i, factors != nullptr ? load(start + i) + load(factors + i) : load(start + i));
  }
  alignas(SHOAL_VECTOR_BYTES) real tops[max_tile];
  for (size_t k = 0; k < filters; k += width<real>) {
    V top = load(log_weights + k);
    for (size_t row = filters; row < lanes; row += filters) top = greater(top, load(log_weights + row + k));
    store(tops + k, top > -infinity<V> ? top : V{});
  }
  subtract_by_filter(weights, log_weights, tops, filters, lanes);
  sweep<real>(Op::Exp, weights, weights, weights, lanes);

  const V count = splat<V>(static_cast<real>(particles));
  for (size_t k = 0; k < filters; k += width<real>) {
    V sum = {}, squares = {};
    for (size_t row = 0; row < lanes; row += filters) {
      const V weight = load(weights + row + k);
      sum += weight, squares = fma(weight, weight, squares);
    }
    store(effective_sizes + k, lesser(sum * (sum / squares), count));
    store(log_means + k, sum / count);
  }
  sweep<real>(Op::Log, log_means, log_means, log_means, filters);
  for (size_t k = 0; k < filters; k += width<real>) store(log_means + k, load(log_means + k) + load(tops + k));
  subtract_by_filter(normalised, log_weights, log_means, filters, lanes);
}

// A script usually goes through the slots of the history in order, forward or back.
template <class real>
SHOAL_INLINE void prefetch_near_slots(const real* values, const FilterRuns& runs) {
  constexpr size_t ahead = 4;
  __builtin_prefetch(values + ahead * runs.slot_stride);
  __builtin_prefetch(values - ahead * runs.slot_stride);
}

// Whole vectors are copied, in such an order that whatever one writes past its run or its row is overwritten later.
template <class real>
void recall_by_filter(real* out, const real* row, const FilterRuns& runs, size_t count) {
  const size_t filters = runs.filters;
  for (const FilterRun *run = runs.runs, *end = run + runs.count; run != end; ++run) {
    const auto [lane, start, length] = *run;
    for (size_t k = 0; k < length; k += width<real>) {
      prefetch_near_slots(row + start + k, runs);
      store(out + lane + k, load(row + start + k));
    }
  }
  for (size_t k = (filters + width<real> - 1) / width<real> * width<real>; k > 0 && filters < count;) {
    k -= width<real>;
    const Vec<real> values = load(out + k);
    for (size_t lane = filters; lane < count; lane += filters) store(out + lane + k, values);
  }
}

template <class real>
void keep_by_filter(real* row, const real* in, const FilterRuns& runs, size_t count) {
  for (size_t first = 0; first < count; first += runs.filters, ++row) {
    for (const FilterRun *run = runs.runs, *end = run + runs.count; run != end; ++run) {
      const auto [lane, start, length] = *run;
      const size_t whole = length / width<real> * width<real>;
      for (size_t k = 0; k < whole; k += width<real>) {
        prefetch_near_slots(row + start + k, runs);
        store(row + start + k, load(in + first + lane + k));
      }
      if (whole < length) prefetch_near_slots(row + start + whole, runs);
      for (size_t k = whole; k < length; ++k) row[start + k] = in[first + lane + k];
    }
  }
}

}  // namespace
}  // namespace shoal::cpu
