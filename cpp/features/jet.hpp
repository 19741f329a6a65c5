// Truncated Taylor series. An activation written with them gets all its derivatives for free.
#pragma once

#include "features/block.hpp"
#include "features/lanes.hpp"

namespace fenpde {

struct Jet {
  int order;
  Lanes c[kMaxOrder + 1];  // c[k] is the k-th derivative over k!

  template <class Rule>
  Jet(int last, Rule coefficient) : order(last) {
    for (int k = 0; k <= order; ++k) c[k] = coefficient(k, *this);
  }

  static Jet variable(const Lanes& z, int order) {
    return {order, [&](int k, Jet&) { return k == 0 ? z : Lanes(Lanes::Constant(k == 1)); }};
  }
};

// Σ a[j] b[k - j] over j = first..k.
inline Lanes convolve(const Jet& a, const Jet& b, int k, int first = 0) {
  Lanes sum = Lanes::Zero();
  for (int j = first; j <= k; ++j) sum += a.c[j] * b.c[k - j];
  return sum;
}

// Coefficient k ≥ 1 of the function whose derivative is slope × a'.
inline Lanes chain(const Jet& a, const Jet& slope, int k) {
  Lanes sum = a.c[1] * slope.c[k - 1];
  for (int j = 2; j <= k; ++j) sum += j * a.c[j] * slope.c[k - j];
  return sum * (1.0 / k);
}

inline Jet operator*(double factor, const Jet& a) {
  return {a.order, [&](int k, Jet&) -> Lanes { return factor * a.c[k]; }};
}

inline Jet operator+(double shift, const Jet& a) {
  return {a.order, [&](int k, Jet&) -> Lanes { return a.c[k] + (k == 0 ? shift : 0.0); }};
}

inline Jet operator+(const Jet& a, const Jet& b) {
  return {a.order, [&](int k, Jet&) -> Lanes { return a.c[k] + b.c[k]; }};
}

inline Jet operator*(const Jet& a, const Jet& b) {
  return {a.order, [&](int k, Jet&) { return convolve(a, b, k); }};
}

inline Jet inverse(const Jet& a) {
  return {a.order, [&](int k, Jet& f) -> Lanes {
            return k == 0 ? Lanes(a.c[0].inverse()) : Lanes(-f.c[0] * convolve(a, f, k, 1));
          }};
}

inline Jet exp(const Jet& a) {
  return {a.order, [&](int k, Jet& f) { return k == 0 ? Lanes(a.c[0].exp()) : chain(a, f, k); }};
}

inline Jet tanh(const Jet& a) {
  Jet slope(0, [](int, Jet&) { return Lanes::Zero(); });
  return {a.order, [&](int k, Jet& f) -> Lanes {
            if (k == 0) return a.c[0].tanh();
            slope.c[k - 1] = (k == 1 ? 1.0 : 0.0) - convolve(f, f, k - 1);
            return chain(a, slope, k);
          }};
}

inline Jet cos(const Jet& a) {
  const ComplexLanes start = unit_circle(a.c[0]);
  Jet sine(0, [&](int, Jet&) { return start.imag; });
  return {a.order, [&](int k, Jet& f) -> Lanes {
            if (k == 0) return start.real;
            sine.c[k] = chain(a, f, k);
            return -chain(a, sine, k);
          }};
}

struct Activation {
  Shape defaults;
  // `shape` holds the parameters in the alphabetical order of their names.
  Jet (*apply)(const Jet& z, const double* shape);
};

// The activations other than cos, sin and cos_sin, which have a kernel of their own.
const std::map<std::string, Activation>& activations();

}  // namespace fenpde
