#include "backend/cpu/machine.hpp"

#include <bit>

#include "backend/common/row_values.hpp"

namespace shoal::cpu {
namespace {

using Kind = TileOp::Kind;

// A position as an index below `size`. Positions that matter have been checked, but a lane that does not use the value
// may hold anything.
template <class real>
std::size_t within(real position, std::size_t size) {
  return position > 0 ? std::min<std::size_t>(static_cast<std::int64_t>(std::min<real>(position, 0x1p62)), size - 1)
                      : 0;
}

template <class real>
std::size_t word(real bits) {
  return std::bit_cast<Word<real>>(bits);
}

// Fills by doubling, since a copy uses the widest instructions that the CPU has and a loop in this file does not.
template <class real>
void fill_lanes(real* out, std::size_t count, real value) {
  constexpr std::size_t first = 128 / sizeof(real);
  std::fill_n(out, std::min(count, first), value);
  for (std::size_t done = first; done < count; done *= 2) std::copy_n(out, std::min(done, count - done), out + done);
}

}  // namespace

template <class real>
void Machine<real>::reserve(const Code& code) {
  if (memory_.reserve(code.memory)) std::fill_n(memory_.get(), code.memory, 0);
  if (shared_draws_.reserve(8 * max_tile)) std::fill_n(shared_draws_.get(), 8 * max_tile, 0);
  frames_.reserve(code.frames);
}

template <class real>
void Machine<real>::begin(const TickContext<real>& context) {
  context_ = context;
  activity_ = &own_activity();
  // The shared arrays come last among the prologues' results. They may be long, and are read where they lie.
  const std::size_t by_filter = context.graph->per_filter.results.size(),
                    by_row = context.graph->per_row.results.size();
  std::size_t copied[] = {by_filter, by_row};
  for (const SharedArray& array : context.graph->shared_arrays) copied[array.per_row] -= array.elements.results.size();
  std::copy_n(context.filter_values, copied[0], memory_.get());
  std::copy_n(context.row_values, copied[1], memory_.get() + by_filter);
  std::ranges::copy(std::span(context.code->scalars).subspan(by_filter + by_row), memory_.get() + by_filter + by_row);
}

// An attempt stops at the first check that any lane fails. A lower lane might fail a later check, so the lanes below it
// are run again, until the lowest failing lane is known.
template <class real>
std::optional<std::size_t> Machine<real>::run(const TileJob<real>& job) {
  job_ = job;
  std::optional<std::size_t> first_failure;
  for (std::size_t count = job.count; count > 0;) {
    const std::optional<std::size_t> failure = attempt(count);
    if (!failure) break;
    first_failure = count = *failure;
  }
  activity_->store(resampling_and_weights, std::memory_order_relaxed);
  return first_failure;
}

template <class real>
std::optional<std::size_t> Machine<real>::attempt(std::size_t count) {
  real* const memory = memory_.get();
  const TileOp *const tile_ops = context_.code->tile_ops.data(), *const end = tile_ops + context_.code->tile_ops.size();
  Tile<real> tile = {memory, context_.outputs + job_.first, context_.column_stride, job_.log_factors, count};
  std::atomic<Activity>& activity = *activity_;
  Frame* frame = frames_.get();
  frame->count = count;
  frame->knows_particles = false;
  const auto in_tile = [&](std::size_t lane) { return word(particles_of(frame)[lane]) - first_particle(); };

  for (const TileOp* next = tile_ops; next < end;) {
    const TileOp& tile_op = *next++;
    activity.store(tile_op.activity, std::memory_order_relaxed);
    const real* const a = memory + tile_op.in[0];
    const auto out = [&] { return memory + tile_op.out[0]; };
    const auto jump_if = [&](bool condition) {
      if (condition) next = tile_ops + tile_op.index;
    };
    switch (tile_op.kind) {
      case Kind::Chain:
        tile.count = frame->count;
        if (const std::size_t lane = run_chain(tile_op, tile); lane < tile.count) {
          return in_tile(lane);
        }
        break;
      case Kind::Sweep: kernels_.sweep(tile_op.op, out(), a, memory + tile_op.in[1], frame->count); break;
      case Kind::Scalar:
        *out() = static_cast<real>(evaluate(tile_op.op, *a, memory[tile_op.in[1]], memory[tile_op.in[2]]));
        break;
      case Kind::Entry:
        *out() = static_cast<real>(entry_of(context_.graph->tables[tile_op.index], *a, memory[tile_op.in[1]]));
        break;
      case Kind::Fetch: fetch(tile_op, *a, out()); break;
      case Kind::Require:
        if (*a == 0 && memory[tile_op.in[1]] != 0) return in_tile(0);
        break;
      case Kind::Access: access(tile_op, frame); break;
      case Kind::Draw: draw(tile_op, frame); break;
      case Kind::Copy: *out() = *a; break;
      case Kind::JumpUnless: jump_if(*a == 0); break;
      case Kind::Repeat:
      case Kind::Count:
        if (job_.first_fault->load(std::memory_order_relaxed) < job_.rank) return std::nullopt;
        jump_if(tile_op.kind == Kind::Repeat ? *a == 0 : ++*out() < *a);
        break;
      case Kind::EnterBranch:
        kernels_.select(frame[1].selection, a, true, frame->count);
        ++frame;
        frame->count = frame->selection.count;
        frame->loop = frame->knows_particles = false;
        jump_if(frame->count == 0);
        break;
      case Kind::Pack: kernels_.pack(out(), a, frame->selection); break;
      case Kind::EnterLoop:
        ++frame;
        frame->count = frame[-1].count;
        frame->loop = frame->intact = true;
        frame->knows_particles = false;
        break;
      case Kind::FindLeavers:
        kernels_.select(frame->selection, a, false, frame->count);
        jump_if(frame->selection.count == frame->count);
        if (!frame->intact && frame->selection.count < frame->count) {
          kernels_.select(frame->leavers, a, true, frame->count);
        }
        break;
      case Kind::Retire: retire(out(), a, *frame); break;
      case Kind::DropLeavers:
        drop_leavers(*frame);
        jump_if(frame->count == 0);
        break;
      case Kind::Close: --frame; break;
      case Kind::Unpack: kernels_.unpack(out(), a, frame[1].selection); break;
      case Kind::Link:
      case Kind::Label: break;
    }
  }
  return std::nullopt;
}

template <class real>
std::size_t Machine<real>::run_chain(const TileOp& tile_op, const Tile<real>& tile) const {
  const Code& code = *context_.code;
  if (!code.generated) return kernels_.chain(&code.links[tile_op.index], tile);
  return std::bit_cast<std::size_t (*)(const Tile<real>*)>(code.generated.get() + tile_op.index)(&tile);
}

// Copies a value of the particles that leave a loop back to their lanes outside it. When the first ones leave, every
// lane is copied, which is quickest; the others' values are overwritten when they leave too.
template <class real>
void Machine<real>::retire(real* out, const real* in, const Frame& frame) const {
  if (frame.intact) {
    std::copy_n(in, frame.count, out);
    return;
  }
  for (std::size_t k = 0; k < frame.leavers.count; ++k) {
    const std::size_t lane = frame.leavers.lanes[k];
    out[word(frame.origins[lane])] = in[lane];
  }
}

template <class real>
void Machine<real>::drop_leavers(Frame& frame) const {
  if (frame.selection.count > 0) {
    if (frame.intact) kernels_.count_up(frame.origins, 0, true, frame.count);
    kernels_.pack(frame.origins, frame.origins, frame.selection);
    if (frame.knows_particles) kernels_.pack(frame.particles, frame.particles, frame.selection);
  }
  frame.intact = false;
  frame.count = frame.selection.count;
}

template <class real>
const real* Machine<real>::particles_of(Frame* frame) {
  if (frame->knows_particles) return frame->particles;
  if (frame == frames_.get()) {
    kernels_.count_up(frame->particles, first_particle(), true, frame->count);
  } else if (const real* outside = particles_of(frame - 1); !frame->loop) {
    kernels_.pack(frame->particles, outside, frame->selection);
  } else if (frame->intact) {
    return outside;
  } else {
    for (std::size_t lane = 0; lane < frame->count; ++lane)
      frame->particles[lane] = outside[word(frame->origins[lane])];
  }
  frame->knows_particles = true;
  return frame->particles;
}

template <class real>
void Machine<real>::draw(const TileOp& tile_op, Frame* frame) {
  const RandomBlock& block = context_.graph->blocks[tile_op.index];
  const Operand iteration = operand(tile_op.in[0]);
  Draws<real> draws = {.key = {context_.key[0], context_.key[1]},
                       .step = context_.step,
                       .site = site_word(context_.substream, block.site),
                       .iteration = iteration.stride == 0 ? static_cast<std::uint32_t>(iteration[0]) : 0,
                       .first = static_cast<std::uint32_t>(first_particle()),
                       .particles = frame == frames_.get() ? nullptr : particles_of(frame),
                       .iterations = iteration.stride == 0 ? nullptr : iteration.values,
                       .normal = {block.kinds[0] == Op::Normal, block.kinds[1] == Op::Normal}};
  for (std::size_t k = 0; k < tile_op.out.size(); ++k) {
    draws.out[k] = tile_op.out[k] == none ? nullptr : memory_.get() + tile_op.out[k];
  }
  if (context_.pack != nullptr) {
    draw_in_pack(draws, block.shared, frame);
  } else if (block.shared) {
    kernels_.draw_shared(draws, shared_draws_.get(), frame->count);
  } else {
    kernels_.draw(draws, frame->count);
  }
}

// Runs an operation that reads or writes something other than scratch memory, such as a column or the history. The
// compiler puts reads of a particle's columns, weight, index and parent outside all branches and loops, so those see
// every lane.
template <class real>
void Machine<real>::access(const TileOp& tile_op, Frame* frame) {
  const bool in_pack = context_.pack != nullptr;
  if (tile_op.op == Op::Lookup ||
      (tile_op.op == Op::SharedLoad && (!in_pack || context_.graph->shared_arrays[tile_op.index].per_row))) {
    return look_up(tile_op, frame->count);
  }
  if (tile_op.op == Op::Load || tile_op.op == Op::Store) return access_array(tile_op, frame);
  if (tile_op.op == Op::Call) return call_host(tile_op, frame);
  if (tile_op.op == Op::Recall || tile_op.op == Op::Keep) {
    return in_pack ? access_history_in_pack(tile_op, frame) : access_history(tile_op, frame);
  }
  if (in_pack) return access_in_pack(tile_op, frame);
  real* const out = memory_.get() + tile_op.out[0];
  const std::size_t first = job_.first, count = frame->count;
  if (tile_op.op == Op::Column) {
    const real* column = context_.columns + tile_op.index * context_.column_stride;
    kernels_.gather(out, job_.parents != nullptr ? column : column + first, job_.parents, count);
  } else if (tile_op.op == Op::LogWeight) {
    for (std::size_t i = 0; i < count; ++i) {
      out[i] = context_.log_weights != nullptr ? context_.log_weights[first + i] - context_.level : 0;
    }
  } else if (tile_op.op == Op::Parent && job_.parents != nullptr) {
    std::copy_n(job_.parents, count, out);
  } else {
    kernels_.count_up(out, first_particle(), false, count);
  }
}

template <class real>
typename Machine<real>::Entries Machine<real>::entries_of(const TileOp& tile_op) const {
  const Graph& graph = *context_.graph;
  if (tile_op.op == Op::Lookup) return {graph.tables[tile_op.index].values(), graph.tables[tile_op.index].columns()};
  if (tile_op.op == Op::SharedLoad) {
    const SharedArray& array = graph.shared_arrays[tile_op.index];
    return {
        {(array.per_row ? context_.row_values : context_.filter_values) + array.first, array.elements.results.size()},
        1};
  }
  const double* const start = context_.row_values + place_of_start(graph, tile_op.index);
  return {context_.all_row_values.subspan(static_cast<std::int64_t>(start[0] * start_radix + start[1])),
          graph.pass_tables[tile_op.index].stride()};
}

template <class real>
void Machine<real>::fetch(const TileOp& tile_op, double row, real* out) const {
  const auto [values, columns] = entries_of(tile_op);
  const std::size_t first =
      within(row * static_cast<double>(columns) + tile_op.first, values.size() - tile_op.count + 1);
  for (std::size_t k = 0; k < tile_op.count; ++k) out[k] = static_cast<real>(values[first + k]);
}

template <class real>
void Machine<real>::look_up(const TileOp& tile_op, std::size_t count) {
  const auto [values, columns] = entries_of(tile_op);
  const Operand row = operand(tile_op.in[0]), column = operand(tile_op.in[1]);
  kernels_.look_up(
      memory_.get() + tile_op.out[0],
      {values.data(), values.size(), columns, row.values, column.values, row.stride != 0, column.stride != 0}, count);
}

template <class real>
void Machine<real>::access_array(const TileOp& tile_op, Frame* frame) {
  real* const array = memory_.get() + context_.code->array_starts[tile_op.index];
  const std::size_t size = context_.graph->array_sizes[tile_op.index], tile = context_.code->tile, count = frame->count;
  const Operand position = operand(tile_op.in[0]), value = operand(tile_op.in[1]);
  real* const out = tile_op.op == Op::Load ? memory_.get() + tile_op.out[0] : nullptr;
  if (position.stride == 0 && count == frames_[0].count) {
    real* const row = array + within(position[0], size) * tile;
    if (out != nullptr) {
      std::copy_n(row, count, out);
    } else if (value.stride != 0) {
      std::copy_n(value.values, count, row);
    } else {
      fill_lanes(row, count, value[0]);
    }
    return;
  }
  const real* const particles = particles_of(frame);
  for (std::size_t i = 0; i < count; ++i) {
    real& element = array[within(position[i], size) * tile + (word(particles[i]) - first_particle())];
    if (out != nullptr) {
      out[i] = element;
    } else {
      element = value[i];
    }
  }
}

template <class real>
void Machine<real>::call_host(const TileOp& tile_op, Frame* frame) {
  const real* const particles = particles_of(frame);
  std::vector<double> values(context_.graph->array_sizes[tile_op.index]);
  for (std::size_t i = 0; i < frame->count; ++i) {
    real* const own =
        memory_.get() + context_.code->array_starts[tile_op.index] + (word(particles[i]) - first_particle());
    for (std::size_t k = 0; k < values.size(); ++k) values[k] = own[k * context_.code->tile];
    context_.graph->calls[tile_op.index](values);
    for (std::size_t k = 0; k < values.size(); ++k) own[k * context_.code->tile] = static_cast<real>(values[k]);
  }
}

template <class real>
void Machine<real>::access_history(const TileOp& tile_op, Frame* frame) {
  const CpuHistory<real>& history = *context_.history;
  const Operand slot = operand(tile_op.in[0]), other = operand(tile_op.in[1]);
  const std::size_t owner = context_.filter / context_.history_sharers;
  const auto row = [&](std::size_t i) { return history.at(tile_op.index, within(slot[i], history.slots), owner); };
  const std::size_t count = frame->count, particles = history.shape.particles;
  const bool outermost = frame == frames_.get();
  real* const shared_row = slot.stride == 0 ? row(0) : nullptr;
  if (tile_op.op == Op::Recall) {
    const auto origin = static_cast<real>(context_.origin);
    real* const out = memory_.get() + tile_op.out[0];
    if (shared_row != nullptr && tile_op.reads_own_place && outermost && job_.first + count <= particles) {
      return void(std::copy_n(shared_row + job_.first, count, out));
    }
    if (shared_row != nullptr && other.stride != 0) {
      return kernels_.recall(out, shared_row, particles, other.values, origin, count);
    }
    if (shared_row != nullptr) return fill_lanes(out, count, shared_row[within(other[0] - origin, particles)]);
    for (std::size_t i = 0; i < count; ++i) out[i] = row(i)[within(other[i] - origin, particles)];
  } else if (!outermost) {
    const real* const lanes = particles_of(frame);
    for (std::size_t i = 0; i < count; ++i) row(i)[word(lanes[i]) - context_.origin] = other[i];
  } else if (shared_row != nullptr && other.stride != 0) {
    std::copy_n(other.values, count, shared_row + job_.first);
  } else {
    for (std::size_t i = 0; i < count; ++i) row(i)[job_.first + i] = other[i];
  }
}

#include "backend/cpu/machine_pack.inl"

template class Machine<float>;
template class Machine<double>;

}  // namespace shoal::cpu
