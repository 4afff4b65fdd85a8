#pragma once
/// \file
/// \ingroup models
/// The class that every model derives from.

#include <limits>
#include <memory>
#include <shoal/data/data.hpp>
#include <shoal/model/variables.hpp>
#include <string>
#include <utility>
#include <vector>

namespace shoal {

/// Values for a model's option() calls, as pairs of name and text.
using ModelOptions = std::vector<std::pair<std::string, std::string>>;

/// \cond
namespace detail {

struct Declarations;

// While one exists, the next Model that this thread constructs receives these options and this data.
class Construction {
 public:
  Construction(const ModelOptions& options, const Data& data);
  Construction(const Construction&) = delete;
  ~Construction();

  const ModelOptions& options;
  const Data& data;
};

}  // namespace detail
/// \endcond

/// A statistical model: variables declared as members, and methods that say how they are drawn.
///
/// The methods are recorded, not run, and may be recorded many times, so they must not change ordinary C++ members.
/// A model with no State is static: observe() applies to each row of the data.
class Model {
 public:
  Model();
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;
  virtual ~Model();

  /// Draws the parameters. One that it does not draw stays fixed.
  virtual void prior();
  /// Sets every state. It reads the first row's inputs.
  virtual void initial();
  /// Advances the states from time() to time() + dt(). It reads the inputs of the row at the end of that interval.
  virtual void move();
  /// Draws the row's observations, or adds a factor() to the weight.
  virtual void observe();
  /// Sets every Derived, from the row's states.
  virtual void derive();
  /// For guided filters: draws states in place of move()'s draws of them, and may read the row's observations.
  virtual void propose();
  /// As propose(), in place of initial()'s draws.
  virtual void propose_initial();
  /// For auxiliary filters: approximates observe() from the states before the move. Any change to the states is undone.
  virtual void look_ahead();

  /// Declares a parameter with its default value.
  Parameter parameter(const std::string& name, double value = 0, const Support& support = Support::real());
  /// Declares the parameters `name[0]`, `name[1]`..., all with one default value.
  Parameters parameters(const std::string& name, std::size_t size, double value = 0,
                        const Support& support = Support::real());
  /// Declares the parameters `name[0]`, `name[1]`..., each with its default value.
  Parameters parameters(const std::string& name, const std::vector<double>& values,
                        const Support& support = Support::real());
  /// As above. This overload stops a list of one value from being taken for a size.
  Parameters parameters(const std::string& name, std::initializer_list<double> values,
                        const Support& support = Support::real()) {
    return parameters(name, std::vector<double>(values), support);
  }

  State state(const std::string& name);                      ///< Declares a state.
  States states(const std::string& name, std::size_t size);  ///< Declares the states `name[0]`, `name[1]`...
  /// Declares a state that is 0 at first and as each move() starts, so that it counts what happens between two rows.
  State counter(const std::string& name);
  States counters(const std::string& name, std::size_t size);  ///< Declares an array of counters.

  Observed observed(const std::string& column);                           ///< Declares an observation.
  Observations observations(const std::string& name, std::size_t size);   ///< The columns `name[0]`, `name[1]`...
  Observations observations(const std::vector<std::string>& columns);     ///< The named columns, as an array.
  Observations observations(std::initializer_list<const char*> columns);  ///< The named columns, as an array.

  Input input(const std::string& column);                     ///< Declares a covariate.
  Inputs inputs(const std::string& name, std::size_t size);   ///< The columns `name[0]`, `name[1]`...
  Inputs inputs(const std::vector<std::string>& columns);     ///< The named columns, as an array.
  Inputs inputs(std::initializer_list<const char*> columns);  ///< The named columns, as an array.

  Derived derived(const std::string& name);                           ///< Declares a quantity to report.
  Array<Derived> derived(const std::string& name, std::size_t size);  ///< Declares an array of such quantities.

  /// Puts the initial state at `time`, so that there is a move before the first row. Call it in the constructor.
  void start_at(double time);

  /// A setting that the command line or make_model() may change: a number, a bool or a std::string.
  template <class T>
  T option(const std::string& name, const std::type_identity_t<T>& fallback) const {
    if constexpr (std::is_same_v<T, bool>) {
      return flag_option(name, fallback);
    } else if constexpr (std::is_arithmetic_v<T>) {
      using Limits = std::numeric_limits<T>;
      return static_cast<T>(number_option(name, fallback, Limits::is_integer, Limits::lowest(), Limits::max()));
    } else {
      return text_option(name, fallback);
    }
  }

  /// A whole column of the data, with NaN where a value is missing. In a constructor it needs make_model() or
  /// run_cli().
  const std::vector<double>& column(const std::string& name) const;
  /// Whether there is data with such a column. There may be none when the model is simulated or described.
  bool has_column(const std::string& name) const;
  /// The names of the data's columns, available when column() is.
  std::vector<std::string> column_names() const;

  /// The time of the states as the method starts: the row's time in observe(), and the previous row's in move().
  Real time() const;
  /// The time from the previous row, or from the start, to this one.
  Real dt() const;

 private:
  friend const detail::Declarations& declarations_of(const Model& model);

  std::string text_option(const std::string& name, const std::string& fallback) const;
  bool flag_option(const std::string& name, bool fallback) const;
  double number_option(const std::string& name, double fallback, bool whole, double least, double most) const;

  std::unique_ptr<detail::Declarations> declarations_;
};

/// The name of a model's class, without its namespaces.
std::string class_name(const Model& model);

/// Constructs a model with values for its options, and with data for a constructor that calls Model::column():
/// `auto model = make_model<Clusters>({{"components", "5"}}, data);`
template <class M>
M make_model(const ModelOptions& options, const Data& data = {}) {
  const detail::Construction construction(options, data);
  return M();
}

}  // namespace shoal
