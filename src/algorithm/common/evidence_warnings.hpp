#pragma once
// What every algorithm that estimates an evidence says about it.

namespace shoal {

inline constexpr const char* evidence_with_factor_warning =
    "the evidence counts the factor in prior() as it is written, so it compares with another model's only if the "
    "prior, with that factor, integrates to 1";

}  // namespace shoal
