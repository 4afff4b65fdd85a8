#pragma once
// The names of the resampling schemes, as options and results spell them.

#include <shoal/backend/common/plan.hpp>

#include "support/enum_names.hpp"

namespace shoal {

inline constexpr EnumNames<Resampler, 6> resampler_names = {
    "resampler", {"systematic", "stratified", "multinomial", "residual", "residual-stratified", "residual-systematic"}};

}  // namespace shoal
