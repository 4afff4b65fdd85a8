#pragma once
/// \file
/// \ingroup opencl
/// The whole OpenCL layer. It needs neither the rest of shoal nor OpenCL's headers.

#include "shoal/opencl/configure.hpp"
#include "shoal/opencl/diagnosis.hpp"
#include "shoal/opencl/error.hpp"
#include "shoal/opencl/kernel.hpp"
#include "shoal/opencl/query.hpp"
#include "shoal/opencl/quirks.hpp"
#include "shoal/opencl/tunable_kernel.hpp"
