#include "common/backends.hpp"

#include <ostream>
#include <shoal/backend/cpu/backend.hpp>
#if SHOAL_WITH_OPENCL
#include <shoal/backend/opencl/backend.hpp>
#endif

namespace shoal::test {

std::ostream& operator<<(std::ostream& out, const TestBackend& backend) {
  return out << backend->name() << ", " << name_of(backend->precision());
}

const std::vector<TestBackend>& backends() {
  static const std::vector<TestBackend> all = [] {
    std::vector<TestBackend> list;
    for (const Precision precision : {Precision::Double, Precision::Single}) list.push_back({cpu_backend(precision)});
#if SHOAL_WITH_OPENCL
    for (const Precision precision : {Precision::Double, Precision::Single}) {
      if (precision == Precision::Double && !opencl::default_device().has_fp64()) continue;
      list.push_back({opencl::backend(opencl::default_device(), precision)});
    }
#endif
    return list;
  }();
  return all;
}

const std::vector<TestBackend>& backend_variants() {
  static const std::vector<TestBackend> all = [] {
    std::vector<TestBackend> list = backends();
    std::vector<InstructionSet> slower = instruction_sets();
    slower.pop_back();
    for (const InstructionSet instructions : slower) {
      for (const Precision precision : {Precision::Double, Precision::Single}) {
        list.push_back({cpu_backend(precision, 0, instructions)});
      }
    }
    return list;
  }();
  return all;
}

}  // namespace shoal::test
