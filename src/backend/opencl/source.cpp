#include "backend/opencl/source.hpp"

#include <fmt/core.h>

#include <shoal/opencl/quirks.hpp>

#include "embedded/shoal_backend_opencl.inc"

namespace shoal::opencl {
namespace {

// In a stage of more operations than this, random draws are function calls and are not inlined. That shortens the build
// and costs little.
constexpr std::size_t longest_inlined_draws = 1000;

std::string scheme_parts_source(Resampler resampler) {
  const char* points = has_spacings(resampler) ? "MULTINOMIAL" : has_strata(resampler) ? "STRATIFIED" : "SYSTEMATIC";
  return fmt::format("#define POINTS {}_POINTS\n", points) + define("RESIDUAL", has_residuals(resampler)) +
         embedded::scheme_parts;
}

std::string resident_source(Resampler resampler) {
  return (counts_children(resampler) ? scheme_parts_source(resampler) + embedded::own_counts : "") + embedded::resident;
}

}  // namespace

std::string define(const char* name, std::size_t value) { return fmt::format("#define {} {}\n", name, value); }

std::string numbers_source(const Device& device, Precision precision) {
  const bool ptx = takes_inline_ptx(device);
  return define("R123_USE_PHILOX_64BIT", 0) + define("DOUBLE", precision == Precision::Double) + define("PTX", ptx) +
         define("COMPUTE_CAPABILITY", ptx ? device.properties().compute_capability : 0) +
         define("ROUNDS_DIVISION", device.properties().rounds_division) + embedded::numbers;
}

std::string collectives_source(const Device& device, Precision precision, const Geometry& geometry) {
  return (geometry.whole != 0 ? fmt::format("#define WHOLE {}u\n", geometry.whole) : "") +
         (geometry.lanes != 0 ? define("LANES", geometry.lanes) : "") + define("GROUP", geometry.group) +
         define("ITEMS", geometry.items) + define("RESAMPLING_SITE", resampling_site) +
         numbers_source(device, precision) + embedded::collectives;
}

std::string stages_source(const Device& device, const CompiledPlan& program, const Workload& workload,
                          const FilterWork& work, const Geometry& geometry, const std::string& stages) {
  const std::size_t runs = geometry.items / geometry.run;
  return define("RUN", geometry.run) + define("LONG_STAGES", workload.length > longest_inlined_draws) +
         define("UNROLL_RUNS", runs == 1 || (runs <= 4 && workload.length <= 100)) +
         define("PASS_WORKERS", work.workers()) + define("OWN_PLANS", geometry.own_plans) +
         define("MONITORS", program.monitors) + define("ROW_VALUES", program.row_values.width) +
         define("START_RADIX", start_radix) + define("FILTER_VALUES", program.filter_values) +
         define("READS_LOG_WEIGHT", workload.reads_log_weight) + define("LIGHT_STAGES", workload.light()) +
         define("COUNTED", counts_children(workload.resampler)) +
         define("STRATIFIED", workload.resampler == Resampler::Stratified) +
         define("ALTERNATES", !workload.has_open_loops) + collectives_source(device, workload.precision, geometry) +
         embedded::stage + stages + embedded::tile + (work.empty() ? "" : embedded::filter_work) +
         (geometry.lanes != 0 ? embedded::packed
          : geometry.resident ? resident_source(workload.resampler)
                              : embedded::advance);
}

Program built(const Device& device, const std::string& source, std::size_t registers) {
  // The option -w stops the compiler from printing warnings about generated code to standard error. Correctly rounded
  // division is used where the device has it, since it is faster than the refinement in division.cl.
  const std::string options = device.properties().rounds_division ? "-w -cl-fp32-correctly-rounded-divide-sqrt" : "-w";
  if (registers == 0 || !has_nvidia_driver(device)) return {device, source, options};
  return {device, source, fmt::format("{} -D LIMITS_REGISTERS -cl-nv-maxrregcount={}", options, registers)};
}

Program bookkeeping_program(const Device& device, Precision precision, const Geometry& geometry) {
  return built(device, collectives_source(device, precision, geometry) + embedded::plan + embedded::moments);
}

Program copying_program(const Device& device, Precision precision, const Geometry& geometry) {
  return built(device, collectives_source(device, precision, geometry) + embedded::copy);
}

Program schemes_program(const Device& device, Precision precision, const Geometry& geometry, Resampler resampler) {
  return built(device, define("SECTION", section_size) + define("COUNTING_GROUP", counting_geometry(geometry).group) +
                           collectives_source(device, precision, geometry) + scheme_parts_source(resampler) +
                           embedded::schemes);
}

}  // namespace shoal::opencl
