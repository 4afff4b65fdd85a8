#pragma once
// How shoal 0.1 laid out what it saved. It wrote each record's fields one after another, without names or sizes.
//
// Archive::Record reads such a record by this table, so these fields must keep their types and their order. A field
// that is no longer needed is still read, as an optional_field() into a value that is thrown away.

#include <string>
#include <vector>

namespace shoal {

// The fields that a record of this kind could have, in order. Empty for a kind that 0.1 did not know.
std::vector<std::string> fields_in_0_1(std::string_view kind);

}  // namespace shoal
