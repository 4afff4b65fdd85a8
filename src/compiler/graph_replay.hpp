#pragma once
// Records a graph back onto the current tape. A derived class can record more beside each value, such as its
// derivative. A branch becomes selects, so that every value outside a loop stays in scope. The caller records the
// outputs.

#include "compiler/derivative/replayed_graph.hpp"

namespace shoal {

class GraphReplay {
 public:
  GraphReplay(const Tape& source, const Graph& graph, SourceLine where);
  GraphReplay(const GraphReplay&) = delete;
  GraphReplay& operator=(const GraphReplay&) = delete;
  virtual ~GraphReplay() = default;

  Real value(Id id) const;
  Bool condition(Id id) const { return Recorder::condition(value(id)); }

 protected:
  // Records the whole graph, and sets `slots` to the tape variable that holds each node.
  void replay(std::vector<Slot>& slots);

  // Hooks for derived classes. Each runs just after the graph's own values for that point are recorded. In
  // after_pass(), a loop's variables still have their old values.
  virtual void after_node(Id /*id*/) {}
  virtual void after_branch(const Region& /*branch*/) {}
  virtual void before_loop(std::uint32_t /*region*/) {}
  virtual void before_pass(std::uint32_t /*region*/) {}
  virtual void after_pass(std::uint32_t /*region*/) {}
  virtual void after_loop(std::uint32_t /*region*/) {}

  const Graph& graph_;

 private:
  // `reached` is the condition under which the original code would run the region.
  void body(const Region& region, Mask reached);
  Slot slot(Id id) const;
  void set(Id id, const Real& value) { (*slots_)[id] = new_variable(value); }
  Real compute(const Node& node, Mask reached) const;
  void statement(const Node& node, Mask reached) const;
  void branch(const Region& region, Mask reached);
  void loop(std::uint32_t index, Mask reached);

  Recorder& recorder_;
  SourceLine where_;
  Arrays arrays_;
  std::vector<Slot>* slots_ = nullptr;
};

}  // namespace shoal
