// Tells Python which builds of the core this processor can run. Built for the baseline.
#include <Python.h>

namespace {

PyObject* instruction_sets(PyObject*, PyObject*) {
#ifdef FENPDE_AVX
  const bool v3 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool v4 = v3 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  if (v4) return Py_BuildValue("[sss]", "baseline", "avx2", "avx512");
  if (v3) return Py_BuildValue("[ss]", "baseline", "avx2");
#endif
  return Py_BuildValue("[s]", "baseline");
}

PyMethodDef methods[] = {{"instruction_sets", instruction_sets, METH_NOARGS, nullptr}, {}};
PyModuleDef definition = {
    PyModuleDef_HEAD_INIT, "cpu", nullptr, 0, methods, nullptr, nullptr, nullptr, nullptr};

}  // namespace

PyMODINIT_FUNC PyInit_cpu() { return PyModuleDef_Init(&definition); }
