#pragma once
// The Tracer holds a model's variables while its methods are traced, and gives each statement the meaning that the call
// asks for.

#include <map>
#include <optional>
#include <shoal/model/model_trace.hpp>

#include "model/declarations.hpp"
#include "model/missing_values.hpp"
#include "trace/tags.hpp"

namespace shoal::detail {

enum class Method { Prior, Initial, Move, Observe, Derive, Propose, ProposeInitial, LookAhead };

const char* name_of(Method method);  // Such as "move()".

// What a draw of a named variable does.
enum class Action {
  Inspect,  // Only notes the draw. Its distribution is not traced.
  Keep,     // Leaves the variable as it is.
  Sample,   // Stores a random draw.
  Score,    // Stores the given value, and adds its log density to the total.
  Propose,  // Stores a random draw, and adds its log density to the total.
};

// Which of the host's checks of each row a call is to extract: see RowNeeds.
enum class Rules { None, MissingValues, CovariateTimes };

// How one call of a method used one element of a variable. "May" means on at least one path through the method.
struct Use {
  int draws = 0, branch_draws = 0;   // The number of draws outside any branch or loop, and inside one.
  bool drawn_in_loop = false;        // Drawn inside a repeat, and not through a Position.
  bool drawn_by_position = false;    // May be drawn through a Position.
  bool assigned = false;             // May be assigned.
  bool given_value = false;          // May be drawn or assigned by a statement. A counter is `assigned` without one.
  bool certainly_set = false;        // Drawn or assigned outside any branch or loop.
  bool assigned_after_draw = false;  // May be assigned after a draw.
  bool read = false;                 // May be read.
  bool read_previous = false;        // Read through previous().
  bool interpolated = false;         // Read through Input::after().
  bool read_in_steps = false;        // Read in a substep or a solver during a move.
  bool improper = false;             // Drawn from an improper prior.

  bool drawn() const { return draws + branch_draws > 0 || drawn_by_position; }
  bool drawn_twice() const { return drawn_in_loop || (draws > 0 && draws + branch_draws > 1); }
  // Whether its draws must be counted at run time, because their number depends on the path that a particle takes.
  bool needs_counting() const { return branch_draws > 0 || drawn_by_position; }
};

// How a prior differs from the distribution that fits start from. A call of prior() that is given one draws from a
// proper substitute for each improper distribution, and adds to these sums what does not belong in both densities.
struct PriorDifference {
  PriorPart part;
  Real only_in_prior = 0;  // The factors, and the log densities of the improper distributions.
  Real only_in_start = 0;  // The log densities of the substitutes.
};

// One call of a method. The first members are the request, and those from `uses` on report what the method did.
struct Call {
  Method method;
  Action action;
  // If not empty, flags the parameters or states that `action` applies to. Other parameters are kept, and other states
  // are sampled.
  std::vector<bool> chosen;
  const Vector* given = nullptr;                // The states to score.
  const ModelTrace::Chooser* choose = nullptr;  // If set, it supplies the parameters' values.
  bool bare = false;          // Record only the method's own statements, and do not check their order.
  Rules rules = Rules::None;  // Unless None, only these checks are recorded.
  // If not empty, flags the states to look for in the density of each observation. See `watched_behind`.
  std::vector<bool> watched;
  PriorDifference* difference = nullptr;
  bool tags_terms = false;  // Tag each term of the log-likelihood, for ModelTrace::observe_by_block().
  // If set, the moments of the observations are appended to it, and their densities are not computed.
  std::vector<MeanVariance>* moments = nullptr;

  ByRole<std::vector<Use>> uses;
  // Maps an observation to a watched state that its density depends on.
  std::map<std::size_t, std::size_t> watched_behind;
  bool has_factor = false, reads_gap = false, reads_time = false;
  // The line of a static model's factor that reads whole columns of data and nothing of the row.
  std::optional<SourceLine> rowless_factor;
  bool bounded = false;  // It proposed from a distribution with a bounded support.
  bool random = false;   // It drew a random number.
};

class Tracer {
 public:
  // If `rows` is null, inputs are not really interpolated, so the trace can be inspected but not run.
  Tracer(const Model& model, const Data& data, const Rows* rows);

  // The model's tracer while one of its methods is being traced, and otherwise null.
  static Tracer* of(const Model& model);
  // As of(), but throws a ModelError that names `what`. A null `model` matches any.
  static Tracer& current(const Model* model, const char* what);

  // Calls the method, and returns the sum of its log densities and factors.
  Real run(Call& call);

  // The values, or the previous() values, of all the variables of one role, element by element.
  Vector get(Role role) const { return gather(values_, role); }
  Vector get_previous(Role role) const { return gather(previous_, role); }
  // The tape variables that hold the values, or the previous() values, of one role.
  std::vector<Slot> slots(Role role, bool previous = false) const {
    return slots_of(previous ? previous_ : values_, role);
  }
  void set(Role role, const Vector& values) { scatter(values_, role, values); }
  void set_previous(Role role, const Vector& values) { scatter(previous_, role, values); }
  void set_row(const Vector& row, const RowLayout& layout);
  // Lets methods read the row although it has no values, for a trace that will not be run.
  void set_blank_row() { has_row_ = true; }
  const Real& row(std::size_t place) const { return row_[static_cast<std::ptrdiff_t>(place)]; }

  // Flags the variables of a role that `values` were computed from since instruction `since`. If `previous`, it flags
  // their previous() values instead.
  std::vector<bool> sources(const Vector& values, std::size_t since, Role role, bool previous = false) const;

  // The model's statements.
  Real read(const Place& place);
  void assign(const Place& place, const Real& value);
  void draw(const Place& place, const Distribution& law, SourceLine where);
  void draw(const std::vector<Drawn>& places, const Multivariate& law, SourceLine where);
  void factor(const Real& log_factor, SourceLine where);
  Real previous(const Place& place, const Real& first_value);
  Bool missing(const Place& place);
  Real after(const Place& place, const Real& elapsed, SourceLine where);
  Real time();
  Real gap();
  const Data& data() const { return data_; }

  std::vector<Outline::Option> options;  // The options that methods have read.
  std::vector<bool> complete;            // If not empty, flags the observations that are never missing.
  Vector interpolated;                   // For Rules::CovariateTimes: whether each input changes within a move.

 private:
  struct Frame;

  // The variables, and the running of a method (tracer.cpp).
  const Declaration& declared(const Place& place) const { return declarations_.all[place.declaration]; }
  std::size_t index_of(const Place& place) const { return declared(place).first + place.element; }
  std::string name_of(const Place& place) const;
  // How the element is used, or each element of its array if the index is known only at run time.
  std::span<Use> uses(const Place& place);
  bool counts_uses() const;
  bool outermost() const;  // Whether the statement is outside all of the method's branches and loops.
  Vector gather(const std::vector<Vector>& from, Role role) const;
  void scatter(std::vector<Vector>& to, Role role, const Vector& values) const;
  std::vector<Slot> slots_of(const std::vector<Vector>& from, Role role) const;
  void rewrite(TapePlace start);

  // What statements mean (tracer_statements.cpp and tracer_time.cpp).
  Action begin_draw(const Place& place, SourceLine where);  // Counts a draw, and gives what to do for this variable.
  Real scored(const Real& density, const Bool& present, const std::vector<Place>& own, SourceLine where);
  template <class Law>
  std::shared_ptr<const Law> substitute_for(const Law& law, const Place& place);
  template <class Law, class Value>
  void add_density(Action action, const Law& law, const Law* substitute, const Value& value, SourceLine where);
  bool is_in_part(const Real& log_factor, const PriorPart& part) const;
  void add_term(const Real& term, const Real& observed, Tag tag, const std::string& name, SourceLine where);
  void store_moments(const Place& place, const MeanVariance& moments);
  void tag_results();
  void reset_counters(Method method);
  Bool resets(const Declaration& counter, std::size_t element) const;
  Real read_input(const Place& place);
  Real interpolate(const Place& place, const Real& elapsed) const;
  void check_rule(Tag tag, const Bool& valid, const std::string& message) const;

  // The rules that statements must follow (tracer_lint.cpp). refuse() throws a ModelError that names the method.
  [[noreturn]] void refuse(const std::string& problem, const std::string& where = "") const;
  void check_row(const std::string& what) const;  // The method must have a row of data to read `what` from.
  void check_readable(const Place& place) const;
  void check_set_before_read(const Place& place);
  void check_assignable(const Place& place) const;
  void check_drawable(const Place& place, SourceLine where);
  void check_prior_support(const Place& place, const Support& support, const std::string& law, SourceLine where) const;
  void check_finished_call() const;
  void check_single_draws(Role role) const;
  void check_counts_fit() const;  // No running count may grow so large that adding 1 no longer changes it.
  void check_all_set(Role role) const;
  bool ignores_row(const Real& log_factor) const;
  void note_watched(const Real& density, const std::vector<Place>& own);

  const Model& model_;
  const Declarations& declarations_;
  const Data& data_;
  const Rows* rows_;
  // One Vector for each declaration, because a Position indexes within one array.
  std::vector<Vector> values_, previous_;
  Vector row_;
  bool has_row_ = false;
  Frame* frame_ = nullptr;
};

}  // namespace shoal::detail
