// Householder reflectors that fold rows into a triangle: [R; A] = Q [R'; 0].
#pragma once

#include "tile.hpp"

namespace fenpde {

// Q = I - [I; V] T [I; V]ᵀ, in compact WY form.
struct Reflectors {
  Tile v, t;

  // Replaces [top; bottom] by Qᵀ [top; bottom].
  void apply(Tile top, Tile bottom) const;
};

// Folds the rows in q.v into the square triangle r, and leaves the reflectors in q.
// The width is a whole number of strips, and q.t starts at zero.
void factor_panel(Tile r, Reflectors q);

}  // namespace fenpde
