// The parts of Machine that differ when one tile holds several tiny filters (a pack): see pack_stepper.hpp. machine.cpp
// includes this. Frame::particles then holds lane numbers, from which the filter and the particle both follow.

// Sets `out` to the values in `source` of the particles that are in the current branch or loop. `source` has a value
// for every lane of the tile.
template <class real>
void Machine<real>::read_lanes(real* out, const real* source, const std::uint32_t* parents, Frame* frame) {
  if (frame == frames_.get()) return kernels_.gather(out, source, parents, frame->count);
  const real* const lanes = particles_of(frame);
  for (std::size_t i = 0; i < frame->count; ++i)
    out[i] = source[parents != nullptr ? parents[word(lanes[i])] : word(lanes[i])];
}

template <class real>
void Machine<real>::access_in_pack(const TileOp& tile_op, Frame* frame) {
  const PackLanes<real>& pack = *context_.pack;
  const std::size_t count = frame->count, stride = context_.column_stride;
  real* const out = memory_.get() + tile_op.out[0];
  if (tile_op.op == Op::Column) return read_lanes(out, context_.columns + tile_op.index * stride, job_.parents, frame);
  if (tile_op.op == Op::LogWeight) return read_lanes(out, context_.log_weights, nullptr, frame);
  if (tile_op.op == Op::FilterValue)
    return read_lanes(out, pack.filter_values + tile_op.index * stride, nullptr, frame);
  if (tile_op.op == Op::SharedLoad) {
    const SharedArray& array = context_.graph->shared_arrays[tile_op.index];
    const Operand row = operand(tile_op.in[0]), column = operand(tile_op.in[1]);
    const auto values_at = [&](std::size_t i) {
      return pack.filter_values + (array.first + within(row[i] + column[i], array.elements.results.size())) * stride;
    };
    if (row.stride + column.stride == 0) return read_lanes(out, values_at(0), nullptr, frame);
    const real* const lanes = particles_of(frame);
    for (std::size_t i = 0; i < count; ++i) out[i] = values_at(i)[word(lanes[i])];
    return;
  }
  read_lanes(out, pack.particles, tile_op.op == Op::Parent ? job_.parents : nullptr, frame);
  for (std::size_t i = 0; i < count; ++i) out[i] = static_cast<real>(word(out[i]));
}

template <class real>
void Machine<real>::access_history_in_pack(const TileOp& tile_op, Frame* frame) {
  const CpuHistory<real>& history = *context_.history;
  const Operand slot = operand(tile_op.in[0]), other = operand(tile_op.in[1]);
  const std::size_t count = frame->count, particles = history.shape.particles, width = context_.pack->filters.size();
  const auto slot_of = [&](std::size_t i) { return history.at(tile_op.index, within(slot[i], history.slots), 0); };
  real* const shared_slot = slot.stride == 0 ? slot_of(0) : nullptr;
  real* const out = tile_op.op == Op::Recall ? memory_.get() + tile_op.out[0] : nullptr;
  const std::size_t* const starts = context_.pack->history_starts;
  const bool outermost = frame == frames_.get() && shared_slot != nullptr;
  if (outermost && out == nullptr && other.stride != 0) {
    kernels_.keep_by_filter(shared_slot, other.values, context_.pack->history_runs, count);
  } else if (outermost && out != nullptr && other.stride == 0) {
    kernels_.recall_by_filter(out, shared_slot + within(other[0], particles), context_.pack->history_runs, count);
  } else {
    const real* const lanes = particles_of(frame);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t lane = word(lanes[i]), particle = word(context_.pack->particles[lane]);
      real* const values = slot_of(i) + starts[lane - particle * width];
      if (out == nullptr) values[particle] = other[i];
      if (out != nullptr) out[i] = values[within(other[i], particles)];
    }
  }
}

// Makes draws for a tile of tiny filters, in which each lane uses its filter's key. A Philox block that neighbouring
// particles share is computed once if they are all present, and otherwise once for each.
template <class real>
void Machine<real>::draw_in_pack(Draws<real> draws, bool shared, Frame* frame) {
  constexpr std::size_t sharers = 16 / sizeof(real), length = max_tile + granule;
  const PackLanes<real>& pack = *context_.pack;
  const std::size_t count = frame->count, width = pack.filters.size();
  real *const out = draws.out[0], *const scratch = shared_draws_.get();
  for (std::size_t k = 0; shared && k < sharers; ++k) draws.out[k] = scratch + k * length;

  if (frame == frames_.get() && (!shared || draws.iterations == nullptr)) {
    draws.particles = pack.particles, draws.keys[0] = pack.keys[0], draws.keys[1] = pack.keys[1];
    const std::size_t particles = count / width;
    kernels_.draw(draws, shared ? (particles + sharers - 1) / sharers * width : count);
    for (std::size_t particle = 0; shared && particle < particles; ++particle) {
      std::copy_n(draws.out[particle % sharers] + particle / sharers * width, width, out + particle * width);
    }
    return;
  }
  real *const low = scratch + 4 * length, *const high = low + length, *const counters = high + length;
  read_lanes(low, pack.keys[0], nullptr, frame);
  read_lanes(high, pack.keys[1], nullptr, frame);
  read_lanes(counters, pack.particles, nullptr, frame);
  for (std::size_t i = 0; shared && i < count; ++i)
    counters[i] = std::bit_cast<real>(static_cast<Word<real>>(word(counters[i]) / sharers));
  draws.particles = counters, draws.keys[0] = low, draws.keys[1] = high;
  kernels_.draw(draws, count);
  if (!shared) return;
  read_lanes(counters, pack.particles, nullptr, frame);
  for (std::size_t i = 0; i < count; ++i) out[i] = draws.out[word(counters[i]) % sharers][i];
}
