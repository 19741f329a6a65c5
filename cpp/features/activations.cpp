// To add an activation, add a line to the table.
#include <cmath>

#include "features/jet.hpp"

namespace fenpde {
namespace {

Jet sigmoid(const Jet& z) { return 0.5 + 0.5 * tanh(0.5 * z); }

Jet bell(double sharpness, const Jet& z) { return exp(-sharpness * (z * z)); }

Jet hermite(int degree, const Jet& z) {
  Jet previous = 0 * z, current = 1 + previous;
  for (int n = 0; n < degree; ++n) {
    previous = 2 * (z * current) + (-2.0 * n) * previous;
    std::swap(previous, current);
  }
  return current;
}

Jet wave_packet(const Jet& z, const double* p) {
  return tanh(p[0] * z) * cos(p[2] * z) * bell(0.5 / (p[1] * p[1]), z);
}

}  // namespace

const std::map<std::string, Activation>& activations() {
  using Z = const Jet&;
  using P = const double*;
  // Softplus of 1 and of 3: where the trainable wavelet activations start.
  static const double one = std::log1p(std::exp(1.0)), three = std::log1p(std::exp(3.0));
  static const std::map<std::string, Activation> table = {
      {"tanh", {{}, [](Z z, P) { return tanh(z); }}},
      {"sigmoid", {{}, [](Z z, P) { return sigmoid(z); }}},
      {"swish", {{}, [](Z z, P) { return z * sigmoid(z); }}},
      {"gaussian", {{{"a", 0.2}}, [](Z z, P p) { return bell(0.5 / (p[0] * p[0]), z); }}},
      {"quadratic", {{{"a", 5}}, [](Z z, P p) { return inverse(1 + p[0] * p[0] * (z * z)); }}},
      {"gaussian_tanh",
       {{{"a", one}, {"b", one}}, [](Z z, P p) { return tanh(p[1] * z) * bell(p[0], z); }}},
      {"mexican_hat_tanh",
       {{{"a", one}, {"b", one}, {"g", one}},
        [](Z z, P p) { return tanh(p[1] * z) * (1 + -p[2] * (z * z)) * bell(p[0], z); }}},
      {"hermite_tanh",
       {{{"a", one}, {"b", one}, {"n", 2}},
        [](Z z, P p) { return tanh(p[1] * z) * hermite(int(p[2]), z) * bell(p[0], z); }}},
      {"morlet_tanh", {{{"b", one}, {"s", one}, {"w", one}}, wave_packet}},
      {"gabor_tanh", {{{"b", one}, {"s", one}, {"w", three}}, wave_packet}},
  };
  return table;
}

}  // namespace fenpde
