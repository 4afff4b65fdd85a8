// The extension module shoal._core, with shoal's errors and its list of devices.

#include <nanobind/stl/string.h>

#include <boost/algorithm/string/replace.hpp>
#include <shoal/backend/common/backend.hpp>
#include <shoal/opencl/device.hpp>
#include <shoal/support/error.hpp>
#include <shoal/support/version.hpp>

#include "bridge.hpp"
#include "parts.hpp"

namespace shoal::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* type, std::string_view text) {
    // A message may quote a file that is not UTF-8.
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    PyErr_SetObject(helper(type).ptr(), message.ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const ModelError& error) {
    // These messages speak of the language that the model is written in.
    raise("ModelError", boost::algorithm::replace_all_copy(std::string(error.what()), "C++", "Python"));
  } catch (const InputError& error) {
    raise("InputError", error.what());
  } catch (const ParticleError& error) {
    raise("ParticleError", error.what());
  } catch (const Error& error) {
    raise("Error", error.what());
  }
}

nb::list devices() {
  nb::list list;
#if SHOAL_WITH_OPENCL
  for (const opencl::Device& device : opencl::devices()) {
    list.append(nb::make_tuple(std::to_string(device.index()), device.name(), name_of(device.type()),
                               device.properties().platform, device.compute_units(), device.global_memory(),
                               device.has_fp64(), device.properties().obstacle));
  }
#endif
  return list;
}

}  // namespace
}  // namespace shoal::python

NB_MODULE(_core, module) {
  using namespace shoal::python;
  nb::set_leak_warnings(false);  // helper() keeps the package alive until the process ends.
  nb::register_exception_translator(translate);
  module.attr("version") = std::string(shoal::version());
  module.def("devices", devices);
  bind_slots(module);
  bind_language(module);
  bind_distributions(module);
  bind_model(module);
  bind_tables(module);
  bind_commands(module);
}
