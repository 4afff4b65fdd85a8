#pragma once
// Holds a model's variables while its methods are traced, and gives each statement the meaning that the call asks for.

#include <map>
#include <optional>
#include <shoal/model/model_trace.hpp>

#include "model/declarations.hpp"
#include "model/missing_values.hpp"
#include "trace/tags.hpp"

namespace shoal::detail {

enum class Method { Prior, Initial, Move, Observe, Derive, Propose, ProposeInitial, LookAhead };

const char* name_of(Method method);  // "move()"

// What a draw of a named variable does.
enum class Action {
  Inspect,  // nothing but be noted: its law is not traced
  Keep,     // nothing at all
  Sample,   // stores a draw
  Score,    // stores the given value, and adds its density
  Propose,  // stores a draw, and adds its density
};

// The checks that the host makes of each row: see RowNeeds.
enum class Rules { None, MissingValues, CovariateTimes };

// What one call did with one element.
struct Use {
  int draws = 0, branch_draws = 0;   // statements outside any branch or loop, and inside one
  bool drawn_in_loop = false;        // by name
  bool drawn_by_position = false;    // perhaps
  bool assigned = false;             // perhaps
  bool given_value = false;          // perhaps, by a statement; a counter is `assigned` without one
  bool certainly_set = false;        // drawn or assigned outside any branch or loop
  bool assigned_after_draw = false;  // perhaps
  bool read = false;                 // perhaps
  bool read_previous = false;        // through previous()
  bool interpolated = false;         // through Input::after()
  bool read_in_steps = false;        // in a substep or a solver of a move

  bool drawn() const { return draws + branch_draws > 0 || drawn_by_position; }
  bool drawn_twice() const { return drawn_in_loop || (draws > 0 && draws + branch_draws > 1); }
  bool needs_counting() const { return branch_draws > 0 || drawn_by_position; }
};

// One call of a method: what is asked, and then what it did.
struct Call {
  Method method;
  Action action;
  std::vector<bool> chosen;       // if any, the parameters or states that `action` is for; others are kept or sampled
  const Vector* given = nullptr;  // the states to score
  const ModelTrace::Chooser* choose = nullptr;
  bool bare = false;          // only the method's own statements are recorded, and nothing is asked of their order
  Rules rules = Rules::None;  // if any, nothing is recorded but those checks
  // If any, by state: those whose effect on each observation is wanted in `watched_behind`.
  std::vector<bool> watched;

  ByRole<std::vector<Use>> uses;
  std::map<std::size_t, std::size_t> watched_behind;  // by observation, a watched state that it is scored by
  bool has_factor = false, reads_gap = false, reads_time = false;
  std::optional<SourceLine> rowless_factor;  // of a static model: one that reads whole columns and nothing of the row
  bool bounded = false;                      // it proposed from a law that has a bound
  bool random = false;                       // it drew a random number
};

class Tracer {
 public:
  // Without `rows`, interpolation gives a stand-in.
  Tracer(const Model& model, const Data& data, const Rows* rows);

  static Tracer* of(const Model& model);                         // if one of its methods is being traced
  static Tracer& current(const Model* model, const char* what);  // throws otherwise; any model will do for null

  // Calls the method, and gives the sum of its densities and factors.
  Real run(Call& call);

  Vector get(Role role) const { return gather(values_, role); }
  Vector get_previous(Role role) const { return gather(previous_, role); }
  void set(Role role, const Vector& values) { scatter(values_, role, values); }
  void set_previous(Role role, const Vector& values) { scatter(previous_, role, values); }
  void set_row(const Vector& row, const RowLayout& layout);
  void set_blank_row() { has_row_ = true; }
  const Real& row(std::size_t place) const { return row_[static_cast<std::ptrdiff_t>(place)]; }

  // The elements of a role, or their previous() values, that `values` were computed from since instruction `since`.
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

  std::vector<Outline::Option> options;  // that methods have read
  std::vector<bool> complete;            // by observation, if it is known that none is missing
  Vector interpolated;                   // by input, for Rules::Moments: whether it changes within a move

 private:
  struct Frame;

  // The variables, and the running of a method (tracer.cpp).
  const Declaration& declared(const Place& place) const { return declarations_.all[place.declaration]; }
  std::size_t index_of(const Place& place) const { return declared(place).first + place.element; }
  std::string name_of(const Place& place) const;
  std::span<Use> uses(const Place& place);  // Of the element, or of its whole array if it is indexed by a Position.
  bool counts_uses() const;
  bool outermost() const;  // Whether the statement is outside all of the method's branches and loops.
  Vector gather(const std::vector<Vector>& from, Role role) const;
  void scatter(std::vector<Vector>& to, Role role, const Vector& values) const;
  std::vector<Slot> slots_of(const std::vector<Vector>& from, Role role) const;
  void rewrite(TapePlace start);

  // What statements mean (tracer_statements.cpp and tracer_time.cpp).
  Action begin_draw(const Place& place, SourceLine where);  // Counts a draw, and gives what to do for this variable.
  Real scored(const Real& density, const Bool& present, const std::vector<Place>& own, SourceLine where);
  void tag_results();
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
  std::vector<Vector> values_, previous_;  // by declaration, since a Position indexes one array
  Vector row_;
  bool has_row_ = false;
  Frame* frame_ = nullptr;
};

}  // namespace shoal::detail
