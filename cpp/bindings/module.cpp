#include <fastsc/core/isa.hpp>
#include <fastsc/core/parallel.hpp>
#include <fastsc/linalg/blas.hpp>

#include "common.hpp"

namespace fastsc::python {
namespace {

/// SciPy exports its BLAS and LAPACK as capsules, so the wheel need not carry another.
void load_scipy_blas() {
  py::dict capsules;
  for (const char* name : {"scipy.linalg.cython_blas", "scipy.linalg.cython_lapack"}) {
    capsules.attr("update")(py::module_::import(name).attr("__pyx_capi__"));
  }
  load_blas([&](const std::string& name) {
    return capsules[name.c_str()].cast<py::capsule>().get_pointer();
  });
}

/// An ExecutionScope that polls for Ctrl-C and passes progress to `report`, until `close()`.
class Scope {
 public:
  Scope(int threads, py::function report) : report_(std::move(report)) {
    scope_.emplace(threads, [this](const Progress& progress) {
      const py::gil_scoped_acquire gil;
      if (PyErr_CheckSignals() != 0) throw py::error_already_set();
      if (!progress.stage.empty()) report_(progress.stage, progress.done, progress.total);
    });
  }
  void close() { scope_.reset(); }

 private:
  py::function report_;
  std::optional<ExecutionScope> scope_;
};

}  // namespace
}  // namespace fastsc::python

PYBIND11_MODULE(_core, module) {
  using namespace fastsc;
  python::load_scipy_blas();
  pybind11::class_<python::Scope>(module, "Scope")
      .def(pybind11::init<int, pybind11::function>())
      .def("close", &python::Scope::close);
  module.def("usable_cores", usable_cores);
  module.def("thread_count", thread_count);
  module.def("widest_isa", [] { return static_cast<int>(widest_isa()); });
  module.def("force_isa", [](std::uint8_t isa) { force_isa(static_cast<Isa>(isa)); });
  for (const auto bind : python::Registration::all()) bind(module);
}
