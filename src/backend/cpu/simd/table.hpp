#pragma once
// The kernels for vectors of SHOAL_VECTOR_BYTES. Everything in this folder has internal linkage and calls no inline
// function of the standard library, so that no code for one instruction set can stand in for another's.

#include "backend/cpu/simd/chain.hpp"
#include "backend/cpu/simd/histograms.hpp"
#include "backend/cpu/simd/lanes.hpp"
#include "backend/cpu/simd/packs.hpp"
#include "backend/cpu/simd/random.hpp"
#include "backend/cpu/simd/resampling.hpp"
#include "backend/cpu/simd/schemes.hpp"
#include "backend/cpu/simd/sweep.hpp"
#include "backend/cpu/simd/weighing.hpp"

namespace shoal::cpu {
namespace {

template <class real>
constexpr Kernels<real> kernels_for() {
  return {.chain = run_chain<real>,
          .sweep = sweep<real>,
          .count_up = count_up<real>,
          .draw = draw<real>,
          .draw_shared = draw_shared<real>,
          .select = select_lanes<real>,
          .pack = pack<real>,
          .unpack = unpack<real>,
          .gather = gather<real>,
          .recall = recall<real>,
          .look_up = look_up<real>,
          .quantise = quantise<real>,
          .weigh_pack = weigh_pack<real>,
          .recall_by_filter = recall_by_filter<real>,
          .keep_by_filter = keep_by_filter<real>,
          .sum_up = sum_up<real>,
          .block_moments = block_moments<real>,
          .merge_moments = merge_moments<real>,
          .largest_of = largest_of<real>,
          .scale_weights = scale_weights<real>,
          .find_bins = find_bins<real>,
          .find_between = find_between<real>,
          .mark_first_children = mark_first_children<real>,
          .spread_marks = spread_marks,
          .total_residuals = total_residuals<real>,
          .draw_spacings = draw_spacings,
          .count_children = count_children<real>,
          .mark_counted = mark_counted};
}

}  // namespace
}  // namespace shoal::cpu
