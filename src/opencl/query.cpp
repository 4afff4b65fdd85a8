// Finds device parameters by name, and decodes the driver's answers.

#include "shoal/opencl/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "opencl/api.hpp"
#include "opencl/text.hpp"

namespace shoal::opencl {
namespace {

using Names = std::vector<std::string>;

// The fewest insertions, deletions, replacements and swaps of neighbours that turn `text` into a stretch of `name`.
std::size_t edits_to_part_of(std::string_view name, std::string_view text) {
  // edits[i][j] is for the first i letters of the text, and a stretch that ends before name[j].
  std::vector edits(text.size() + 1, std::vector<std::size_t>(name.size() + 1));
  for (std::size_t i = 1; i <= text.size(); ++i) {
    edits[i][0] = i;
    for (std::size_t j = 1; j <= name.size(); ++j) {
      const std::size_t replaced = edits[i - 1][j - 1] + (text[i - 1] == name[j - 1] ? 0 : 1);
      const bool swapped = i > 1 && j > 1 && text[i - 1] == name[j - 2] && text[i - 2] == name[j - 1];
      edits[i][j] = std::min({replaced, edits[i - 1][j] + 1, edits[i][j - 1] + 1});
      if (swapped) edits[i][j] = std::min(edits[i][j], edits[i - 2][j - 2] + 1);
    }
  }
  return std::ranges::min(edits.back());
}

Names near_names(std::string_view text) {
  constexpr std::size_t most_suggestions = 5, longest_guess = 64;
  Names nearest;
  if (text.size() > longest_guess) return nearest;
  std::size_t fewest = text.size() / 2;
  for (const DeviceParameter& parameter : device_parameters()) {
    const std::size_t edits = edits_to_part_of(parameter.name, text);
    if (edits < fewest) nearest.clear();
    fewest = std::min(fewest, edits);
    if (edits == fewest) nearest.emplace_back(parameter.name);
  }
  // Among names that match equally well, the shortest come first.
  std::ranges::stable_sort(nearest, {}, [](const std::string& name) { return name.size(); });
  nearest.resize(std::min(nearest.size(), most_suggestions));
  return nearest;
}

// Drivers differ on whether some numbers have 32 or 64 bits, so the width is taken from the answer.
std::uint64_t number_in(std::string_view bytes) {
  std::uint32_t narrow = 0;
  std::uint64_t wide = 0;
  if (bytes.size() >= sizeof(wide)) std::memcpy(&wide, bytes.data(), sizeof(wide));
  if (bytes.size() == sizeof(narrow)) std::memcpy(&narrow, bytes.data(), sizeof(narrow));
  return wide | narrow;
}

std::vector<std::uint64_t> numbers_in(std::string_view bytes) {
  std::vector<std::uint64_t> numbers;
  for (; bytes.size() >= sizeof(std::size_t); bytes.remove_prefix(sizeof(std::size_t))) {
    numbers.push_back(number_in(bytes.substr(0, sizeof(std::size_t))));
  }
  return numbers;
}

std::string text_in(std::string_view bytes) { return trimmed(bytes.substr(0, bytes.find('\0'))); }

std::string version_text(std::uint64_t packed) {
  return fmt::format("{}.{}.{}", packed >> 22, (packed >> 12) & 0x3ff, packed & 0xfff);
}

std::string name_for(std::uint64_t value, const DeviceParameter& parameter) {
  for (const NamedValue& named : parameter.names) {
    if (named.value == value) return std::string(named.name);
  }
  return fmt::format("{:#x}", value);
}

Names list_in(std::string_view bytes, const DeviceParameter& parameter) {
  Names names;
  if (parameter.format == Format::Words) return split(text_in(bytes), " ;");
  if (parameter.format == Format::Bits) {
    for (std::uint64_t bits = number_in(bytes); bits != 0; bits &= bits - 1) {
      if (const std::string name = name_for(bits & -bits, parameter); !name.empty()) names.push_back(name);
    }
  } else if (parameter.format == Format::NamedVersions) {
    constexpr std::size_t version_bytes = 4, name_bytes = 64;  // The layout of cl_name_version.
    for (; bytes.size() >= version_bytes + name_bytes; bytes.remove_prefix(version_bytes + name_bytes)) {
      names.push_back(fmt::format("{} {}", text_in(bytes.substr(version_bytes, name_bytes)),
                                  version_text(number_in(bytes.substr(0, version_bytes)))));
    }
  } else {
    for (const std::uint64_t value : numbers_in(bytes)) {
      if (value == 0) break;
      const bool is_count = parameter.format == Format::Partition && !names.empty();
      names.push_back(is_count ? std::to_string(value) : name_for(value, parameter));
    }
  }
  return names;
}

Answer text_answer(const std::string& text) { return {text, text.empty() ? "none" : text}; }

Answer read_answer(std::string_view bytes, const DeviceParameter& parameter, const Device& device) {
  const std::uint64_t number = number_in(bytes);
  const auto with_unit = [&](const std::string& text) { return trimmed(fmt::format("{} {}", text, parameter.unit)); };
  switch (parameter.format) {
    case Format::Number: return {number, with_unit(std::to_string(number))};
    case Format::Bytes:
      return {number, with_unit(std::to_string(number)) + (number < 1024 ? "" : " (" + byte_size(number) + ")")};
    case Format::Hex: return {number, fmt::format("{:#x}", number)};
    case Format::Flag: return {number != 0, number != 0 ? "yes" : "no"};
    case Format::Text: return text_answer(text_in(bytes));
    case Format::Choice: return text_answer(name_for(number, parameter));
    case Format::Version: return text_answer(version_text(number));
    case Format::Platform: return text_answer(device.properties().platform);
    case Format::PciAddress: {
      constexpr std::size_t bus = 21;  // Its offset in cl_device_topology_amd; the device and function follow.
      if (bytes.size() < bus + 3) return {};
      const auto at = [&](std::size_t i) { return static_cast<unsigned char>(bytes[i]); };
      return text_answer(fmt::format("{:02x}:{:02x}.{}", at(bus), at(bus + 1), at(bus + 2)));
    }
    case Format::Numbers: return {numbers_in(bytes), with_unit(fmt::to_string(fmt::join(numbers_in(bytes), ", ")))};
    default: {
      const Names names = list_in(bytes, parameter);
      return {names, names.empty() ? "none" : joined(names)};
    }
  }
}

}  // namespace

std::vector<DeviceParameter> find_parameters(std::string_view text) {
  std::string wanted = upper_case(trimmed(text));
  std::ranges::replace(wanted, '-', '_');
  for (const std::string_view prefix : {"CL_DEVICE_", "CL_"}) {
    if (wanted.starts_with(prefix)) wanted.erase(0, prefix.size());
  }
  if (wanted.empty()) throw InputError(fmt::format("\"{}\" names no device parameter", text));
  std::vector<DeviceParameter> beginning, containing;
  for (const DeviceParameter& parameter : device_parameters()) {
    if (parameter.name == wanted) return {parameter};
    if (parameter.name.starts_with(wanted)) beginning.push_back(parameter);
    if (parameter.name.find(wanted) != std::string_view::npos) containing.push_back(parameter);
  }
  if (!containing.empty()) return beginning.empty() ? containing : beginning;
  const Names nearest = near_names(wanted);
  throw InputError(fmt::format("no device parameter matches \"{}\"; {}", text,
                               nearest.empty() ? "`shoal devices --all` lists them" : "try " + joined(nearest)));
}

Answer query(const Device& device, const DeviceParameter& parameter) {
  std::size_t size = 0;
  if (clGetDeviceInfo(device.raw(), parameter.id, 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string bytes(size, '\0');
  if (size > 0 && clGetDeviceInfo(device.raw(), parameter.id, size, bytes.data(), nullptr) != CL_SUCCESS) return {};
  return read_answer(bytes, parameter, device);
}

Answer query(const Device& device, std::string_view name) {
  const std::vector<DeviceParameter> found = find_parameters(name);
  if (found.size() == 1) return query(device, found.front());
  Names names;
  for (const DeviceParameter& parameter : found) names.emplace_back(parameter.name);
  throw InputError(fmt::format("\"{}\" matches several device parameters: {}", name, joined(names)));
}

}  // namespace shoal::opencl
