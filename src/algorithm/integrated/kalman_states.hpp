#pragma once
// Linear-Gaussian states, integrated out by a square-root Kalman filter. The other states are drawn as usual.
//
// The Gaussian variables are mean + S u, where S is lower triangular and u is standard normal. A summary has the means
// and then S. For smoothing it also has the last row's u as a function of this row's and of new normals, which the
// filter's own rotations yield. A hindsight is the distribution of u given all rows. So the smoother of Rauch, Tung and
// Striebel (1965) needs no inverse, and a singular covariance is no special case.

#include "algorithm/integrated/integrated_states.hpp"
#include "compiler/gaussian/joint_normal.hpp"

namespace shoal {

class KalmanStates final : public IntegratedStates {
 public:
  using LogFactor = std::function<Real(ModelTrace&)>;

  KalmanStates(const BoundModel& model, const ModelStructure& structure);

  std::size_t width() const override { return variables_.size() + entries_.size(); }
  std::size_t smoothing_width() const override;
  bool has_formula(std::size_t quantity) const override;

  void initial(ModelTrace& model, Vector& summary) const override;
  void move(ModelTrace& model, Vector& summary) const override;
  Real observe(ModelTrace& model, Vector& summary) const override;
  void draw(ModelTrace& model, const Vector& summary) const override;
  Vector estimates(ModelTrace& model, const Vector& summary, std::span<const std::size_t> quantities,
                   std::span<const double> levels) const override;
  void add_moments(std::span<double> summary, double weight,
                   std::vector<std::vector<double>>& covariance) const override;

  Vector last_hindsight(const Vector& summary) const override;
  Vector earlier_hindsight(ModelTrace& model, const Vector& summary, const Vector& earlier,
                           const Vector& hindsight) const override;
  Vector draw_hindsight(const Vector& hindsight) const override;
  Vector smoothed(const Vector& summary, const Vector& hindsight) const override;
  std::size_t hindsight_width(bool drawn) const override;

  // As observe(), for any log factor of the model's states that can_weigh() accepts.
  Real weigh(ModelTrace& model, Vector& summary, const LogFactor& log_factor) const;
  // Whether the factor draws nothing, and is Gaussian in the states that are integrated out.
  bool can_weigh(ModelTrace& model, const LogFactor& log_factor) const;

 private:
  // A summary unpacked. The normal's first variables are the Gaussian variables less their `values`. If it has more,
  // they are the last row's u.
  struct Belief {
    Vector values;
    JointNormal normal;
  };

  void find_blocks(const BoundModel& model);
  Belief unpack(const Vector& summary) const;
  void pack(const Belief& belief, Vector& summary) const;
  Belief started(ModelTrace& model) const;
  Belief moved(ModelTrace& model, Belief belief, bool smooths) const;
  Belief advanced(const FunctionGraph& method, Belief belief) const;
  Real weigh(ModelTrace& model, Belief& belief, const LogFactor& log_factor) const;
  FunctionGraph factor_graph(ModelTrace& model, const Vector& values, const LogFactor& log_factor) const;
  bool keeps_states_gaussian(const FunctionGraph& function, const Linearity& linearity) const;
  std::vector<QuadraticForm> replay(const FunctionGraph& function, std::vector<Degree> degrees,
                                    JointNormal& normal) const;
  JointNormal unpack_hindsight(const Vector& hindsight) const;
  Vector pack_hindsight(const JointNormal& normal) const;

  LinearStates linear_;
  std::vector<std::size_t> gaussian_;                         // the places in a summary of the Gaussian variables
  std::vector<std::uint32_t> ranks_;                          // by model variable, its place among those, or `none`
  std::vector<std::pair<std::size_t, std::size_t>> entries_;  // of S, that can be other than 0
};

}  // namespace shoal
