#pragma once
/// \file
/// \ingroup models
/// The class that every model derives from.

#include <limits>
#include <memory>
#include <shoal/data/data.hpp>
#include <shoal/model/labels.hpp>
#include <shoal/model/variables.hpp>
#include <string>
#include <utility>
#include <vector>

namespace shoal {

/// Values for a model's option() calls, as pairs of name and text.
using ModelOptions = std::vector<std::pair<std::string, std::string>>;

/// What a covariate does between the times at which it is given.
enum class Interpolation {
  Linear,  ///< It follows the straight line from each value to the next.
  Step     ///< It keeps each value until the next, and the last one from then on.
};

/// When a counter goes back to 0. By default it does so as every move starts.
struct Reset {
  /// At the times `origin + k * period`, once any row at that time has been observed. None may fall between two rows.
  static Reset every(double period, double origin = 0);
  /// After each row that has this observation, so that the counter runs on through the rows that lack it. For an array
  /// of counters it may name an array of observations of the same size.
  static Reset after(std::string observation);

  double period = 0;        ///< From every(), or else 0.
  double origin = 0;        ///< From every().
  std::string observation;  ///< From after(), or else empty.
};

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

/// A variable or a whole array, as Model::add_block() takes it.
struct BlockMember {
  /// One variable, or one element of an array.
  BlockMember(const Variable& variable) : places{variable.place()} {}
  /// Every element of an array.
  template <class Kind>
  BlockMember(const Array<Kind>& array) {
    for (const Variable& element : array) places.push_back(element.place());
  }

  std::vector<detail::Place> places;  ///< Identifies each variable within its model.
};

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

  /// Draws the parameters, and may add a factor() to their density. One that it does not draw stays fixed.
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
  /// Declares a parameter `name[LABEL]` for each label, all with one default value.
  Parameters parameters(const std::string& name, const Labels& labels, double value = 0,
                        const Support& support = Support::real());
  /// Declares a parameter `name[LABEL]` for each label, each with its default value.
  Parameters parameters(const std::string& name, const Labels& labels, const std::vector<double>& values,
                        const Support& support = Support::real());
  /// Declares the elements `name[1,0]`, `name[2,0]`, `name[2,1]`... below the diagonal of a correlation matrix. They
  /// are 0 by default. See LKJ and correlation_matrix().
  Parameters correlations(const std::string& name, std::size_t rows);
  /// As correlations(), for the matrix's Cholesky factor. See LKJCholesky and correlation_cholesky().
  Parameters cholesky_correlations(const std::string& name, std::size_t rows);

  State state(const std::string& name);                          ///< Declares a state.
  States states(const std::string& name, std::size_t size);      ///< Declares the states `name[0]`, `name[1]`...
  States states(const std::string& name, const Labels& labels);  ///< Declares a state `name[LABEL]` for each label.
  /// Declares a state that is 0 at first and as each move() starts, so that it counts what happens between two rows.
  /// `reset` may make it count for longer.
  State counter(const std::string& name, const Reset& reset = {});
  /// Declares an array of counters.
  States counters(const std::string& name, std::size_t size, const Reset& reset = {});
  /// Declares a counter `name[LABEL]` for each label.
  States counters(const std::string& name, const Labels& labels, const Reset& reset = {});

  Observed observed(const std::string& column);                              ///< Declares an observation.
  Observations observations(const std::string& name, std::size_t size);      ///< The columns `name[0]`, `name[1]`...
  Observations observations(const std::vector<std::string>& columns);        ///< The named columns, as an array.
  Observations observations(std::initializer_list<const char*> columns);     ///< The named columns, as an array.
  Observations observations(const std::string& name, const Labels& labels);  ///< The columns `name[LABEL]`.
  /// Declares an observation whose column holds these labels. Its value is the position of the row's label.
  Observed observed(const std::string& column, const Labels& levels);
  /// Declares up to `most` observations at each time. The data has a line for each of them, and the lines that share a
  /// time become one row, which has their values first and is missing in the rest. See count_present().
  Observations observation_list(const std::string& column, std::size_t most);

  /// Declares a covariate.
  Input input(const std::string& column, Interpolation between = Interpolation::Linear);
  /// Declares a covariate whose column holds these labels. Its value is the position of the row's label.
  Input input(const std::string& column, const Labels& levels);
  /// The columns `name[0]`, `name[1]`...
  Inputs inputs(const std::string& name, std::size_t size, Interpolation between = Interpolation::Linear);
  /// The columns `name[LABEL]`.
  Inputs inputs(const std::string& name, const Labels& labels, Interpolation between = Interpolation::Linear);
  /// The named columns, as an array.
  Inputs inputs(const std::vector<std::string>& columns, Interpolation between = Interpolation::Linear);
  /// The named columns, as an array.
  Inputs inputs(std::initializer_list<const char*> columns, Interpolation between = Interpolation::Linear);

  Derived derived(const std::string& name);                               ///< Declares a quantity to report.
  Array<Derived> derived(const std::string& name, std::size_t size);      ///< Declares an array of such quantities.
  Array<Derived> derived(const std::string& name, const Labels& labels);  ///< Declares `name[LABEL]` for each label.

  /// Puts the initial state at `time`, so that there is a move before the first row. Call it in the constructor.
  void start_at(double time);

  /// Puts states, observations and parameters in the block of that name, for the block and ensemble filters. Call it in
  /// the constructor. A model whose arrays of states and observations all have one length need not call it.
  void add_block(const std::string& name, const std::vector<BlockMember>& members);
  /// Sets the distance between each two units, for the ensemble filter's localisation. Call it in the constructor.
  void set_distances(const Table& distances);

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
  /// The distinct values of a column of text or numbers, sorted, and available when column() is.
  /// \throws InputError if two of them may be spellings of one.
  Labels levels(const std::string& name) const;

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
