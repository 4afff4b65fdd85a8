#include "backend/opencl/planner.hpp"

#include <algorithm>

#include "backend/common/weights.hpp"
#include "backend/opencl/geometry.hpp"
#include "backend/opencl/source.hpp"

namespace shoal::opencl {
namespace {

// If a filter has at most this many blocks, every work-group of the kernel `plan` sums all their weights itself, which
// saves a launch of `subtotal`.
constexpr std::size_t most_blocks_added_twice = 16384;
constexpr std::size_t scheme_rows = 3, scale_bytes = 40, block_parents_bytes = 48;  // see sections.cl and schemes.cl

std::size_t blocks_of(std::size_t particles) { return padded(particles) / block_size; }

std::uint32_t parts_for(const Device& device, const Geometry& geometry, std::size_t filters, std::size_t blocks) {
  if (!device.is_gpu()) return 1;
  return static_cast<std::uint32_t>(
      std::min(groups_for(blocks, geometry.group), groups_for(device.compute_units(), filters)));
}

}  // namespace

void reserve(ByteBuffer& buffer, const Device& device, std::uint64_t bytes) {
  if (buffer.bytes() < bytes) buffer = ByteBuffer(device, bytes);
}

Planner::Planner(const Queue& queue, Precision precision, const Shape& shape, std::size_t whole)
    : queue_(queue),
      precision_(precision),
      shape_(shape),
      geometry_(fitted_geometry(queue.device(), shape.particles,
                                [&](const Geometry& sizes) {
                                  return bookkeeping_program(queue.device(), precision, sizes.sliced(whole));
                                })
                    .sliced(whole)),
      program_(bookkeeping_program(queue.device(), precision, geometry_)),
      parts_(parts_for(queue.device(), geometry_, shape.filters, blocks_of(shape.particles))),
      weigh_(program_, "weigh", queue),
      plan_(program_, "plan", queue) {
  const Device& device = queue.device();
  const std::size_t count = blocks_of(shape.particles);
  const auto particles = static_cast<std::uint32_t>(shape.particles);
  for (ByteBuffer& side : sums) side = ByteBuffer(device, shape.filters * count * block_size, bytes_of(precision));
  blocks = ByteBuffer(device, shape.filters * groups_for(count, 4) * 4 * 3, bytes_of(precision));
  if (device.is_gpu()) other_blocks = ByteBuffer(device, blocks.bytes());
  plans = ByteBuffer(device, shape.filters * (count + 1), 2 * sizeof(std::uint64_t));
  first_blocks = ByteBuffer(device, shape.filters * (count + 1), sizeof(std::uint32_t));
  if (whole != 0 || (device.is_gpu() && count > most_blocks_added_twice)) {
    subtotals_ = ByteBuffer(device, shape.filters * parts_, 4 * sizeof(std::uint64_t));
    subtotal_.emplace(program_, "subtotal", queue);
    subtotal_->set(0, particles).set(1, parts_).set(2, blocks).set(3, subtotals_).over_groups(shape.filters * parts_);
  }
  weigh_.set(0, particles).set(3, blocks).over_groups(shape.filters * groups_for(particles, geometry_.tile()));
  plan_.set("parts", parts_).set("blocks", blocks).set("subtotals", subtotals_).set("plans", plans);
  plan_.set("first_blocks", first_blocks).over_groups(shape.filters * (parts_ + 1));
}

void Planner::weigh(const ByteBuffer& log_weights) { weigh_(log_weights, sums[0]); }

void Planner::prepare(const ScriptBuffer& script_buffer, Resampler resampler, std::size_t children, std::size_t tile) {
  children_ = static_cast<std::uint32_t>(children);
  const bool counted = counts_children(resampler) || tile == 0;
  const std::size_t next = script_buffer.bind(plan_, 1);
  plan_.set(next, children_).set(next + 1, static_cast<std::uint32_t>(counted ? 0 : tile));
  plan_.set(next + 2, std::uint32_t{resampler == Resampler::Stratified});
  resampler_ = resampler;
  scheme_ = nullptr;
  if (counted && geometry_.whole == 0) prepare_scheme(script_buffer, resampler, tile);
}

void Planner::prepare_scheme(const ScriptBuffer& script_buffer, Resampler resampler, std::size_t tile) {
  const Device& device = queue_.device();
  if (!schemes_.contains(resampler)) {
    const auto build = [&](const Geometry& sizes) { return schemes_program(device, precision_, sizes, resampler); };
    const Geometry fitted = fitted_geometry(device, 1, build);
    const Program program = build(fitted);
    const auto kernel = [&](const char* name) { return Kernel(program, name, queue_); };
    schemes_.emplace(resampler, Scheme{program, fitted, kernel("total_residuals"), kernel("draw_spacings"),
                                       kernel("scan_totals"), kernel("place_blocks"), kernel("count_children")});
  }
  scheme_ = &schemes_.at(resampler);
  const Geometry& geometry = scheme_->geometry;
  const std::size_t filters = shape_.filters, count = blocks_of(shape_.particles);
  const std::size_t sections = groups_for(std::max<std::size_t>(shape_.particles, children_), section_size);
  if (has_residuals(resampler)) reserve(block_parts_, device, filters * count * 2 * sizeof(std::uint32_t));
  const std::size_t spacing_bytes = has_spacings(resampler) ? filters * padded(children_) * sizeof(std::uint32_t) : 0;
  if (spacing_bytes > sums[0].bytes()) reserve(more_spacings_, device, spacing_bytes);
  for (ByteBuffer* rows : {&totals_, &starts_}) {
    reserve(*rows, device, filters * scheme_rows * sections * sizeof(std::uint64_t));
  }
  reserve(scales_, device, filters * scale_bytes);
  if (wholes_.bytes() == 0) queue_.clear(wholes_ = ByteBuffer(device, filters, sizeof(std::uint32_t)));
  reserve(block_parents_, device, filters * count * block_parents_bytes);
  reserve(child_offsets, device, plans.bytes());

  const auto bound = [&](Kernel& kernel, std::size_t groups, std::optional<Geometry> own = {}) -> Kernel& {
    return over_filters(kernel, filters, groups, own.value_or(geometry)).set(script_buffer.bind(kernel, 1), children_);
  };
  Kernel& total = bound(scheme_->total_residuals, groups_for(shape_.particles, section_size));
  total.set("plans", plans).set("parts", block_parts_);
  Kernel& draw = bound(scheme_->draw_spacings, groups_for(children_, section_size));
  Kernel& scan =
      bound(scheme_->scan_totals, 1 + scheme_rows * parts_for(device, geometry, filters, sections)).set("plans", plans);
  Kernel& place = bound(scheme_->place_blocks, groups_for(count, std::max(geometry.group, section_size / block_size)));
  place.set("tile_size", static_cast<std::uint32_t>(tile)).set("blocks", blocks).set("plans", plans);
  place.set("parts", block_parts_)
      .set("all_block_parents", block_parents_)
      .set("child_offsets", child_offsets)
      .set("first_blocks", first_blocks);
  const Geometry smaller = counting_geometry(geometry);
  Kernel& counting = bound(scheme_->count_children, groups_for(shape_.particles, smaller.tile()), smaller);
  counting.set("all_block_parents", block_parents_);
  for (Kernel* kernel : {&total, &draw, &scan}) kernel->set("totals", totals_).set("all_wholes", wholes_);
  for (Kernel* kernel : {&scan, &place, &counting}) kernel->set("starts", starts_).set("scales", scales_);
}

void Planner::plan(std::uint32_t tick, std::size_t side, bool may_resample) {
  if (subtotal_) (*subtotal_)();
  plan_(tick);
  if (scheme_ == nullptr || !may_resample) return;
  if (has_residuals(resampler_)) scheme_->total_residuals(tick, sums[side]);
  // Multinomial resampling keeps its exponential spacings in the unused half of the double-buffered cumulative weights.
  const ByteBuffer& spacings = more_spacings_.bytes() > 0 ? more_spacings_ : sums[1 - side];
  if (has_spacings(resampler_)) scheme_->draw_spacings(tick, spacings);
  scheme_->scan_totals(tick, spacings);
  scheme_->place_blocks(tick, spacings);
  scheme_->count_children(tick, sums[side], spacings);
}

void Planner::swap_sides(bool blocks_too) {
  std::swap(sums[0], sums[1]);
  if (!blocks_too) return;
  std::swap(blocks, other_blocks);
  weigh_.set("blocks", blocks), plan_.set("blocks", blocks);
  if (subtotal_) subtotal_->set("blocks", blocks);
}

void Planner::find_parents(const ByteBuffer& parents) {
  Kernel(scheme_->program, "find_parents", queue_)
      .over_items(shape_.filters * padded(children_))(static_cast<std::uint32_t>(shape_.filters),
                                                      static_cast<std::uint32_t>(shape_.particles), children_, sums[0],
                                                      child_offsets, parents);
}

void Planner::gather(const ByteBuffer& parents, const ByteBuffer& from, const ByteBuffer& to, std::size_t rows) {
  Kernel(scheme_->program, "gather_rows", queue_)
      .over_items(shape_.filters * padded(children_))(static_cast<std::uint32_t>(shape_.filters),
                                                      static_cast<std::uint32_t>(shape_.particles), children_,
                                                      static_cast<std::uint32_t>(rows), parents, from, to);
}

}  // namespace shoal::opencl
