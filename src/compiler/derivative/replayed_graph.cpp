#include "compiler/derivative/replayed_graph.hpp"

namespace shoal {
namespace {

Recorder& recorder() { return *Recorder::active(); }

}  // namespace

Real real_in(Slot slot) { return recorder().value({.op = Op::Copy, .in = {slot, none, none}}); }
Bool condition_in(Slot slot) { return Recorder::condition(real_in(slot)); }
Slot new_variable(const Real& value) { return recorder().read(Real(value)); }

void assign(Slot variable, const Real& value) {
  recorder().statement({.op = Op::Copy, .out = variable, .in = {recorder().read(value), none, none}});
}

Mask narrowed(Mask mask, const Bool& condition) {
  return new_variable(mask == none ? condition : condition_in(mask) && condition);
}

Array Array::zeros(std::size_t size) { return {recorder().array(std::vector<Real>(size))}; }
Array Array::work(std::size_t size) { return {zeros(1).index, static_cast<double>(size)}; }
const std::vector<Slot>& Array::slots() const { return recorder().tape().arrays[index]; }

Real Array::load(const Real& position) const {
  return recorder().value(
      {.op = Op::Load, .in = {recorder().read(position), none, none}, .index = index, .value = work_size});
}

void Array::store(const Real& position, const Real& value) const {
  recorder().statement({.op = Op::Store,
                        .in = {recorder().read(position), recorder().read(value), none},
                        .index = index,
                        .value = work_size});
}

Real ReplayedGraph::operator[](Id id) const {
  if (id == none) return 0;
  return graph[id].op == Op::Constant ? Real(graph[id].value) : real_in(slots[id]);
}

}  // namespace shoal
