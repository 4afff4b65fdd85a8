#pragma once
// A model that another language defines, whose C++ class therefore does not give its name.

#include <shoal/model/model.hpp>
#include <string>

namespace shoal::detail {

class NamedModel : public Model {
 public:
  virtual std::string name() const = 0;  // What class_name() gives.

  // That language may have dates, which it gives as days since 1970-01-01.
  bool starts_at_date = false;  // start_at() was given one.
  bool uses_dates = false;      // A method has computed with one.
};

}  // namespace shoal::detail
