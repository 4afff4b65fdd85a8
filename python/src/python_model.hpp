#pragma once
// The C++ Model that stands for a model written in Python.

#include <nanobind/nanobind.h>

#include <memory>
#include <shoal/model/model.hpp>

namespace shoal::python {

// Makes the C++ side of a shoal.Model, inside a detail::Construction. It takes the interpreter's lock when it needs it,
// as the model's methods and its destructor do, so the caller need not hold that.
std::unique_ptr<Model> construct_model(nanobind::handle python_model);

}  // namespace shoal::python
