#pragma once
// The OpenCL 1.2 host API. Only this layer's own sources include it.

#define CL_TARGET_OPENCL_VERSION 120
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>
#include <memory>

#include "shoal/opencl/error.hpp"

namespace shoal::opencl {

/// True once exit handlers have reached the point where the driver may be gone.
bool driver_is_closing();

/// A shared pointer that owns `object`. At exit it leaks the object instead of releasing it, because a handle in a
/// user's global variable may outlive the driver.
template <class T, class Release = std::default_delete<T>>
std::shared_ptr<T> share(T* object, Release release = {}) {
  return std::shared_ptr<T>(object, [release](T* owned) {
    if (!driver_is_closing()) release(owned);
  });
}

}  // namespace shoal::opencl
