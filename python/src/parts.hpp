#pragma once
// The parts of the extension module shoal._core. Each adds its classes and functions to the module.

#include <nanobind/nanobind.h>

namespace shoal::python {

void bind_slots(nanobind::module_& module);
void bind_language(nanobind::module_& module);
void bind_distributions(nanobind::module_& module);
void bind_model(nanobind::module_& module);
void bind_tables(nanobind::module_& module);
void bind_commands(nanobind::module_& module);

}  // namespace shoal::python
