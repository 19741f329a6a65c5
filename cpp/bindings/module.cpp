// Each binding makes views of its arrays, releases the GIL and computes.
#include <pthread.h>
#include <pybind11/complex.h>
#include <pybind11/eigen.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "features/block.hpp"
#include "qr/factor.hpp"

namespace py = pybind11;
using namespace fenpde;

namespace {

using Array = py::array_t<double>;
using Released = py::call_guard<py::gil_scoped_release>;

MatrixView view(const Array& array) {
  constexpr Index kSize = sizeof(double);
  if (array.ndim() != 2 || !(array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_))
    throw std::invalid_argument("an aligned two-dimensional array is needed");
  return {array.data(),
          array.shape(0),
          array.shape(1),
          {array.strides(0) / kSize, array.strides(1) / kSize}};
}

// A new array, which `fill` writes with the GIL released.
template <class Fill>
Array filled(Index rows, Index columns, Fill fill) {
  Array result({rows, columns});
  const Tile out{result.mutable_data(), rows, columns, columns};
  {
    const py::gil_scoped_release released;
    fill(out);
  }
  return result;
}

// Python handles signals on this thread alone. The others keep away from the GIL, since a daemon
// thread that asks for it during shutdown is unwound through our frames, which aborts the process.
unsigned long main_thread = 0;

void raise_pending_signal() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire held;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

Array evaluate_runs(const std::vector<std::tuple<Index, Index, BlockPtr, Array>>& given,
                    const Array& points, const IntMatrix& orders, Index sums) {
  std::vector<Run> runs;
  for (const auto& [begin, end, block, weights] : given)
    runs.push_back({{begin, checked_size(end) - checked_size(begin)}, block, view(weights)});
  const MatrixView where = view(points);
  return filled(orders.rows() * checked_size(sums), where.rows(), [&](Tile out) {
    out.map().setZero();
    evaluate(runs, where, orders, out);
  });
}

// Independent fronts of an elimination tree.
std::vector<std::unique_ptr<Factor>> factor_fronts(
    const std::vector<std::pair<const Source*, Index>>& fronts, double ridge) {
  std::vector<double> costs;
  for (const auto& [matrix, pivots] : fronts) {
    if (!matrix) throw std::invalid_argument("a front has no matrix");
    costs.push_back(1.0 * matrix->rows * matrix->columns * matrix->columns);
  }
  std::vector<std::unique_ptr<Factor>> factors(fronts.size());
  share_out(costs, [&](Index i) {
    const auto& [matrix, pivots] = fronts[i];
    factors[i] = std::make_unique<Factor>(*matrix, nullptr, FactorOptions{pivots, ridge});
  });
  return factors;
}

using Jobs = std::vector<std::pair<const Factor*, Array>>;

// Applies each factor to its array.
template <class Apply>
std::vector<Matrix> for_each_front(const Jobs& jobs, Apply apply) {
  std::vector<MatrixView> views;
  std::vector<double> costs;
  for (const auto& [factor, array] : jobs) {
    if (!factor) throw std::invalid_argument("a front has no factor");
    views.push_back(view(array));
    costs.push_back(2.0 * array.shape(0) * factor->used_columns() *
                    round_up(array.shape(1), kStrip));
  }
  const py::gil_scoped_release released;
  std::vector<Matrix> results(jobs.size());
  share_out(costs, [&](Index i) { results[i] = apply(*jobs[i].first, views[i]); });
  return results;
}

std::vector<Matrix> project_fronts(const Jobs& jobs) {
  return for_each_front(jobs, [](const Factor& factor, MatrixView values) {
    Mosaic sides(values.rows(), values.cols());
    sides.place_dense(0, 0, values);
    return factor.project(sides);
  });
}

std::vector<Matrix> solve_fronts(const Jobs& jobs) {
  return for_each_front(jobs, std::mem_fn(&Factor::solve));
}

void bind_features(py::module_& m) {
  py::class_<Block, BlockPtr>(m, "Block", py::module_local()).def_readonly("size", &Block::size);
  m.attr("MAX_ORDER") = kMaxOrder;
  m.def("activation_shapes", &activation_shapes);
  m.def("ridge_block", &ridge_block);
  m.def("power_block", &power_block);
  m.def("radial_block", &radial_block);
  m.def("octant_block", &octant_block);
  m.def("diffusion_block", &diffusion_block);
  m.def("product_block", &product_block);
  m.def("joined_block", &joined_block);
  m.def("evaluate", &evaluate_runs);
}

void bind_sources(py::module_& m) {
  py::class_<Source>(m, "Source", py::module_local())
      .def_readonly("rows", &Source::rows)
      .def_readonly("columns", &Source::columns)
      .def("assemble",
           [](const Source& source) {
             return filled(source.rows, source.columns, [&](Tile out) { source.assemble(out); });
           })
      .def("assemble_mixed",
           [](const Source& source, const IntMatrix& indices, const Matrix& shares) {
             return filled(source.rows, indices.rows(),
                           [&](Tile out) { source.assemble_mixed(indices, shares, out); });
           });
  py::class_<Mosaic, Source>(m, "Mosaic", py::module_local())
      .def(py::init<Index, Index>())
      .def("place_diagonal", &Mosaic::place_diagonal)
      .def(
          "place_dense",
          [](Mosaic& mosaic, Index row, Index column, const Array& values) {
            mosaic.place_dense(row, column, view(values));
          },
          py::arg("row"), py::arg("column"), py::arg("values").noconvert(), py::keep_alive<1, 4>())
      .def("place_features", [](Mosaic& mosaic, Index row, Index column, BlockPtr block,
                                const Array& points, const Array& coefficients, IntMatrix orders) {
        if (!block) throw std::invalid_argument("a block is missing");
        Terms terms{view(points), view(coefficients), std::move(orders)};
        block->check(terms.points.cols(), terms.orders);
        const Index rows = terms.points.rows();
        if (terms.coefficients.rows() != rows || terms.coefficients.cols() != terms.orders.rows())
          throw std::invalid_argument("one coefficient per point and term is needed");
        mosaic.place({row, rows}, {column, block->size},
                     [block, terms = std::move(terms)](Range r, Range c, Tile out) {
                       block->add_to(terms, r, c, out);
                     });
      });
  py::class_<Sketch, Source>(m, "Sketch", py::module_local())
      .def(py::init<const Source&, Index, Index, std::uint64_t>(), py::keep_alive<1, 2>());
}

void bind_factor(py::module_& m) {
  py::class_<Factor>(m, "Factor", py::module_local())
      .def(py::init([](const Source& a, const Source& b, double ridge, Index chunk, double floor) {
        const py::gil_scoped_release released;
        return std::make_unique<Factor>(a, &b, FactorOptions{a.columns, ridge, chunk, floor});
      }))
      .def_property_readonly("used_columns", &Factor::used_columns)
      .def("projected", &Factor::projected)
      .def("project", &Factor::project, Released())
      .def("remainder", &Factor::remainder, Released())
      .def("solve", [](const Factor& factor, const Array& stacked) {
        const MatrixView values = view(stacked);
        const py::gil_scoped_release released;
        return factor.solve(values);
      });
  m.def("factor_fronts", &factor_fronts, Released());
  m.def("project_fronts", &project_fronts);
  m.def("solve_fronts", &solve_fronts);
}

}  // namespace

PYBIND11_MODULE(FENPDE_MODULE, m) {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  pthread_atfork(nullptr, nullptr, [] { main_thread = PyThread_get_thread_ident(); });
  set_interrupt_hook(raise_pending_signal);
  m.def("thread_count", &thread_count);
  m.def("set_thread_count", &set_thread_count);
  bind_features(m);
  bind_sources(m);
  bind_factor(m);
}
