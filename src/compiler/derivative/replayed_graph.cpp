#include "compiler/derivative/replayed_graph.hpp"

namespace shoal {

Bool condition_in(Slot slot) { return Recorder::condition(read_slot(slot)); }
Slot new_variable(const Real& value) { return Recorder::active()->read(Real(value)); }

void assign(Slot variable, const Real& value) { write_slot(variable, Recorder::active()->read(value)); }

Mask narrowed(Mask mask, const Bool& condition) {
  return new_variable(mask == none ? condition : condition_in(mask) && condition);
}

Array Array::zeros(std::size_t size) { return {Recorder::active()->array(std::vector<Real>(size))}; }
Array Array::work(std::size_t size) { return {zeros(1).index, static_cast<double>(size)}; }
const std::vector<Slot>& Array::slots() const { return Recorder::active()->tape().arrays[index]; }

Real Array::load(const Real& position) const { return Recorder::active()->load(index, position, work_size); }

void Array::store(const Real& position, const Real& value) const {
  Recorder::active()->store(index, position, value, work_size);
}

Real ReplayedGraph::operator[](Id id) const {
  if (id == none) return 0;
  return graph[id].op == Op::Constant ? Real(graph[id].value) : read_slot(slots[id]);
}

}  // namespace shoal
