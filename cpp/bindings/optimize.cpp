#include <fastsc/optimize/admm.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

/// shape, p, epsilon, lift, weight, weights, zero_diagonal, forbidden
template <class T>
using PenaltyFields =
    std::tuple<std::uint8_t, double, double, std::uint8_t, double, Matrix<T>, bool, Matrix<bool>>;
/// basis, values, directions, samples, outside, affine
template <class T>
using DataFields = std::tuple<Matrix<T>, Vector<T>, Matrix<T>, Matrix<T>, Vector<T>, bool>;
using ScheduleFields = std::tuple<double, double, double>;

template <class T>
Penalty<T> to_penalty(PenaltyFields<T>& fields) {
  auto& [shape, p, epsilon, lift, weight, weights, zero_diagonal, forbidden] = fields;
  return {{static_cast<Shape>(shape), p, epsilon},
          static_cast<Lift>(lift),
          weight,
          std::move(weights),
          zero_diagonal,
          std::move(forbidden)};
}

template <class T>
DataTerm<T> to_data(DataFields<T>& fields) {
  return std::apply([](auto&... field) { return DataTerm<T>{std::move(field)...}; }, fields);
}

template <class T>
void bind(py::module_& module) {
  using Solver = Admm<T>;
  constexpr auto kView = py::return_value_policy::reference_internal;
  module.def(
      "prox",
      [](const Rows<T>& V, PenaltyFields<T> penalty, double step) {
        require(!V.is_sparse(), "the argument of a proximal operator must be dense");
        return prox<T>(to_penalty<T>(penalty), V.dense(), step);
      },
      WithoutGil());

  py::class_<Solver>(module, std::is_same_v<T, float> ? "Admm_float32" : "Admm_float64")
      .def(py::init([](DataFields<T> data,
                       std::vector<std::pair<PenaltyFields<T>, ScheduleFields>> terms,
                       std::uint8_t loss, double loss_weight, double tol, double relaxation) {
        std::vector<typename Solver::Copy> copies;
        copies.reserve(terms.size());
        for (auto& [penalty, schedule] : terms) {
          const auto [mu, growth, max_mu] = schedule;
          copies.push_back({to_penalty<T>(penalty), {mu, growth, max_mu}});
        }
        return Solver(to_data<T>(data), std::move(copies),
                      {static_cast<Loss>(loss), loss_weight, tol, relaxation});
      }))
      .def("update_code", &Solver::update_code, WithoutGil())
      .def(
          "update_copy",
          [](Solver& solver, Index j, const std::optional<Matrix<T>>& given) {
            solver.update_copy(j, given ? &*given : nullptr);
          },
          WithoutGil())
      .def("finish_step", &Solver::finish_step)
      .def("prox_input", &Solver::prox_input, WithoutGil())
      .def("set_data",
           [](Solver& solver, DataFields<T> data) { solver.set_data(to_data<T>(data)); })
      .def("set_penalty",
           [](Solver& solver, Index j, PenaltyFields<T> penalty) {
             solver.copy(j).penalty = to_penalty<T>(penalty);
           })
      .def("reweight",
           [](Solver& solver, Index j, double weight, double offset) {
             solver.copy(j).penalty.weight = weight;
             solver.copy(j).reweighting = offset;
           })
      .def("code", &Solver::code, kView)
      .def(
          "copy", [](Solver& solver, Index j) -> auto& { return solver.copy(j).value; }, kView)
      .def(
          "multiplier", [](Solver& solver, Index j) -> auto& { return solver.copy(j).multiplier; },
          kView)
      .def("mu", [](Solver& solver, Index j) { return solver.copy(j).schedule.mu; })
      .def("convergence", &Solver::convergence);
}

const Registration registration(bind<double>, bind<float>);

}  // namespace
}  // namespace fastsc::python
