#pragma once
/// \file
/// \ingroup support
/// Which release this is.

namespace shoal {

/// The library's version, such as "0.2.0".
const char* version();

}  // namespace shoal
