#include "backend/opencl/known_answers.hpp"

#include <algorithm>
#include <cmath>
#include <shoal/opencl/kernel.hpp>

#include "backend/opencl/source.hpp"
#include "backend/opencl/storage.hpp"
#include "embedded/shoal_backend_opencl.inc"

namespace shoal::opencl {

std::vector<KnownAnswer> known_answers(const Device& device, Precision precision) {
  constexpr std::uint32_t count = 1 << 16;
  enum {
    uniform,
    first_normal,
    second_normal,
    argument,
    exponential,
    soft_plus,
    weight,
    log_of_sum,
    power,
    base,
    exponent,
    rows
  };
  const Queue queue(device);
  const Buffer<PhiloxWords> words(device, count);
  const DeviceRows results(device, precision, rows, count);
  const Program program = built(device, numbers_source(device, precision) + embedded::known_answers);
  Kernel(program, "known_answers", queue).over_items(count)(count, words, results.buffer);
  const std::vector<PhiloxWords> found_words = queue.read(words);
  const std::vector<double> values = results.read(queue, 0, rows);

  const bool single = precision == Precision::Single;
  const double epsilon = single ? 0x1p-23 : 0x1p-52;
  std::vector<KnownAnswer> answers = {{"Philox", 0, 0},
                                      {"uniforms", 0, 0},
                                      {"normals", 0, single ? 1e-5 : 1e-14},
                                      {"exp", 0, 2 * epsilon},
                                      {"log1p_exp", 0, 3 * epsilon},
                                      {"weights", 0, 3 * epsilon},
                                      {"log of a sum", 0, 2 * epsilon},
                                      {"pow", 0, 16 * epsilon}};
  const auto note = [&](std::size_t which, double error) {
    answers[which].error = std::fmax(answers[which].error, std::isnan(error) ? INFINITY : error);
  };
  note(0, found_words[0] != PhiloxWords{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});  // Random123's known answer
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto value = [&](std::size_t row) { return values[row * count + i]; };
    const PhiloxWords drawn = philox({i, 5 * i, 7 * i, 9 * i}, {i, 3 * i}),
                      used = i < 2 ? PhiloxWords{-i, -i, -i, -i} : drawn;
    note(0, found_words[i] != drawn);
    note(1, std::fabs(value(uniform) - uniform_pair(used, 0, precision)[0]));
    // The Box-Muller transform's logarithm has a fixed absolute error, which is magnified in a pair of normals near 0.
    // So the error is scaled by the pair's distance from 0.
    const auto [first, second] = normal_pair(used, 0, precision);
    note(2, std::hypot(value(first_normal) - first, value(second_normal) - second) *
                std::fmin(1, std::hypot(first, second)));
    const double x = value(argument);
    note(3, std::fabs(value(exponential) / std::exp(x) - 1) / (1 + std::fabs(x)));
    note(4, std::fabs(value(soft_plus) / evaluate(Op::Log1pExp, x) - 1) / (1 + std::fabs(x)));
    note(5, std::fabs(value(weight) / std::exp2(-std::fabs(x) / 2) - 1));
    const double logarithm = std::log(4 * value(uniform));
    note(6, std::fabs(value(log_of_sum) - logarithm) / (1 + std::fabs(logarithm)));
    note(7, std::fabs(value(power) / std::pow(value(base), value(exponent)) - 1));
  }
  const Buffer<std::uint32_t> wrong(device, count);
  Kernel(program, "whole_quotients", queue).over_items(count)(count, wrong);
  answers.push_back({"whole quotients", static_cast<double>(std::ranges::count(queue.read(wrong), 1)), 0});
  return answers;
}

}  // namespace shoal::opencl
