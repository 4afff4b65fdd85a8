#pragma once
/// \file
/// \ingroup models
/// A model's variables, and the statements that act on them: draw(), factor(), previous() and missing().

#include <cstddef>
#include <initializer_list>
#include <memory>
#include <shoal/distribution/distribution.hpp>
#include <shoal/trace/vector.hpp>
#include <vector>

namespace shoal {

class Model;
template <class Kind>
class Array;

/// \cond
namespace detail {

class Tracer;

// Identifies a variable, or an element of an array of them.
struct Place {
  const Model* model = nullptr;
  std::size_t declaration = 0, element = 0;
  const Position* position = nullptr;  // Used in place of `element` when the index is known only at run time.
};

Real read(const Place& place);
void assign(const Place& place, const Real& value);
std::size_t checked_index(const Place& array, std::ptrdiff_t index, std::size_t size);
void check_size(const Place& array, std::size_t given, std::size_t size);

}  // namespace detail
/// \endcond

/// A named number of a model. It converts to a Real. It cannot be copied, but `Real old = x` saves its present value.
class Variable {
 public:
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;

  /// Its present value.
  operator Real() const { return detail::read(place_); }

  /// Converting to a C++ number fails to compile, with a message that says what to write instead.
  template <class T>
  requires std::is_arithmetic_v<T>
  explicit operator T() const { return static_cast<T>(Real()); }

  /// Identifies the variable within its model.
  const detail::Place& place() const { return place_; }

 protected:
  /// Only Model makes variables.
  explicit Variable(const detail::Place& place) : place_(place) {}

 private:
  template <class>
  friend class Array;
  detail::Place place_;
};

/// A Variable that a model's methods may assign to.
class Assignable : public Variable {
 public:
  void operator=(const Real& value) { detail::assign(place(), value); }  ///< Stores `value`.
  void operator+=(const Real& x) { *this = *this + x; }                  ///< Adds `x`.
  void operator-=(const Real& x) { *this = *this - x; }                  ///< Subtracts `x`.
  void operator*=(const Real& x) { *this = *this * x; }                  ///< Multiplies by `x`.
  void operator/=(const Real& x) { *this = *this / x; }                  ///< Divides by `x`.
  void operator=(const Assignable& other) { *this = Real(other); }       ///< Stores the value of `other`.

 protected:
  /// Only Model makes variables.
  explicit Assignable(const detail::Place& place) : Variable(place) {}
};

/// A number that stays the same through time. It has a default value, and prior() may draw it.
class Parameter : public Variable {
  friend class Model;
  friend class Array<Parameter>;
  explicit Parameter(const detail::Place& place = {}) : Variable(place) {}
};

/// A latent variable, which initial() sets and move() changes.
class State : public Assignable {
 public:
  using Assignable::operator=;

 private:
  friend class Model;
  friend class Array<State>;
  explicit State(const detail::Place& place = {}) : Assignable(place) {}
};

/// A column of the data that observe() draws. A value may be missing.
class Observed : public Variable {
  friend class Model;
  friend class Array<Observed>;
  explicit Observed(const detail::Place& place = {}) : Variable(place) {}
};

/// A covariate: a column of the data, or of a table with times of its own. No value may be missing.
class Input : public Variable {
 public:
  /// In move(), the value at `time() + elapsed`, by its Interpolation. `elapsed` is from 0 to `dt()`.
  Real after(const Real& elapsed, SourceLine where = {}) const;

 private:
  friend class Model;
  friend class Array<Input>;
  explicit Input(const detail::Place& place = {}) : Variable(place) {}
};

/// A quantity that derive() sets, and that is reported as the states are.
class Derived : public Assignable {
 public:
  using Assignable::operator=;

 private:
  friend class Model;
  friend class Array<Derived>;
  explicit Derived(const detail::Place& place = {}) : Assignable(place) {}
};

/// An array of variables of one kind. It converts to a Vector.
template <class Kind>
class Array {
  static constexpr bool assignable = std::is_base_of_v<Assignable, Kind>;

 public:
  /// The element at a Position. Reading it gives its present value; `x[i] = value` and `draw(x[i], law)` store into it.
  class Element : public Real {
   public:
    /// Stores `value` in the array.
    void operator=(const Real& value) && {
      static_assert(assignable, "only a State or a Derived can be assigned to");
      detail::assign(place(), value);
    }
    /// Stores `value` in the array.
    void operator=(const Element& value) && { std::move(*this) = static_cast<const Real&>(value); }
    void operator+=(const Real& x) && { std::move(*this) = *this + x; }  ///< Adds `x` in the array.
    void operator-=(const Real& x) && { std::move(*this) = *this - x; }  ///< Subtracts `x` in the array.
    void operator*=(const Real& x) && { std::move(*this) = *this * x; }  ///< Multiplies by `x` in the array.
    void operator/=(const Real& x) && { std::move(*this) = *this / x; }  ///< Divides by `x` in the array.
    /// Copies the value and the position.
    Element(const Element&) = default;

    /// Identifies the element within its model.
    detail::Place place() const { return {array_.model, array_.declaration, 0, &position_}; }

   private:
    friend class Array;
    Element(const detail::Place& array, const Position& position)
        : Real(detail::read({array.model, array.declaration, 0, &position})), array_(array), position_(position) {}

    detail::Place array_;
    Position position_;
  };

  Array(const Array&) = delete;

  std::size_t size() const { return size_; }       ///< The number of elements.
  Kind* begin() const { return elements_.get(); }  ///< For range-based loops.
  Kind* end() const { return begin() + size_; }    ///< For range-based loops.

  /// The element at `index`. \throws ModelError if it is out of range.
  Kind& operator[](std::ptrdiff_t index) const { return begin()[detail::checked_index(place_, index, size_)]; }
  /// The element at a position that may differ between particles or passes of a loop.
  Element operator[](const Position& position) const { return {place_, position}; }

  /// The present values of the elements.
  operator Vector() const {
    Vector values(size_);
    for (std::size_t i = 0; i < size_; ++i) values[i] = begin()[i];
    return values;
  }

  /// Stores each element.
  void operator=(const Vector& values) {
    static_assert(assignable, "only a State or a Derived can be assigned to");
    detail::check_size(place_, values.size(), size_);
    for (std::size_t i = 0; i < size_; ++i) begin()[i] = values[i];
  }
  void operator=(const Array& other) { *this = Vector(other); }      ///< Stores each element.
  void operator+=(const Vector& values) { *this = *this + values; }  ///< Adds, element by element.
  void operator-=(const Vector& values) { *this = *this - values; }  ///< Subtracts, element by element.

 private:
  friend class Model;
  Array(const detail::Place& place, std::size_t size) : place_(place), size_(size), elements_(new Kind[size]) {
    for (std::size_t i = 0; i < size; ++i) elements_[i].place_ = {place.model, place.declaration, i};
  }

  detail::Place place_;
  std::size_t size_;
  std::unique_ptr<Kind[]> elements_;
};

using Parameters = Array<Parameter>;   ///< From Model::parameters().
using States = Array<State>;           ///< From Model::states().
using Observations = Array<Observed>;  ///< From Model::observations().
using Inputs = Array<Input>;           ///< From Model::inputs().

/// \cond
namespace detail {

// What draw() accepts. These exist so that drawing anything else fails to compile.
struct Drawn : Place {
  Drawn(Parameter& variable) : Place(variable.place()) {}
  Drawn(State& variable) : Place(variable.place()) {}
  Drawn(Observed& variable) : Place(variable.place()) {}
  Drawn(States::Element&& element) : Place(element.place()) {}
  Drawn(Observations::Element&& element) : Place(element.place()) {}
};

struct DrawnTogether : std::vector<Drawn> {
  DrawnTogether(std::initializer_list<Drawn> variables) : vector(variables) {}
  DrawnTogether(Parameters& array) : vector(array.begin(), array.end()) {}
  DrawnTogether(States& array) : vector(array.begin(), array.end()) {}
  DrawnTogether(Observations& array) : vector(array.begin(), array.end()) {}
};

}  // namespace detail
/// \endcond

/// States that a parameter, state or observation has the distribution `law`. The algorithm decides whether that means
/// drawing it or evaluating its density. A missing observation adds nothing to the likelihood.
void draw(const detail::Drawn& variable, const Distribution& law, SourceLine where = {});

/// States the joint distribution of an array, or of a list such as `{x, y}`. Missing observations are integrated out.
void draw(const detail::DrawnTogether& variables, const Multivariate& law, SourceLine where = {});

/// Draws each element of an array or list from `law`, independently.
void draw(const detail::DrawnTogether& variables, const Distribution& law, SourceLine where = {});

/// Adds `log_factor` to the log weight in observe() or look_ahead(), or to the log prior density in prior(). It adds
/// nothing if it depends on an observation that is missing in this row, unless it also depends on missing() of that
/// observation.
void factor(const Real& log_factor, SourceLine where = {});

/// The state at the previous row, or `first_value` at the first row.
Real previous(const State& state, const Real& first_value);

/// The observation at the previous row, or `first_value` at the first row. When simulating, it is the simulated one.
Real previous(const Observed& observed, const Real& first_value);

/// Whether this row lacks the observation. It is always false when simulating.
Bool missing(const Observed& observed);

/// Whether a value is missing: an element of Observations, or previous() of an observation.
Bool missing(const Real& value);

/// Whether this row lacks the observation. It is always false when simulating.
Bool missing(const Observations::Element& observed);

/// How many elements of an array this row has. When simulating, it has them all.
Real count_present(const Observations& observations);

Bool isnan(const Observed& observed);                  ///< The same as missing().
Bool isnan(const Observations::Element& observed);     ///< The same as missing().
Bool isfinite(const Observed& observed);               ///< Neither missing() nor infinite.
Bool isfinite(const Observations::Element& observed);  ///< Neither missing() nor infinite.

}  // namespace shoal
