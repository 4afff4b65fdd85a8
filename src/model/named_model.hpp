#pragma once
// A model that another language defines, whose C++ class therefore does not give its name.

#include <shoal/model/model.hpp>
#include <string>

namespace shoal::detail {

class NamedModel : public Model {
 public:
  virtual std::string name() const = 0;  // What class_name() gives.
};

}  // namespace shoal::detail
