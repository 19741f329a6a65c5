// Blocked Householder QR of a Source, with a ridge on its leading columns.
#pragma once

#include <vector>

#include "qr/panel.hpp"
#include "qr/source.hpp"

namespace fenpde {

struct FactorOptions {
  // The leading columns, which `solve` finds. The rest pass to the parent front as `remainder`.
  Index pivots = 0;
  // The ridge on each pivot, relative to its column's norm.
  double ridge = 0;
  // Rows to fold in at a time, for O(columns²) memory. Zero takes all, and keeps Q.
  Index chunk = 0;
  // Drops the later columns once the residual, relative to the right side, stalls below this.
  double floor = 0;
};

class Factor {
 public:
  // Factors [diag(ridge); a], and projects the right sides `b` on the way.
  Factor(const Source& a, const Source* b, FactorOptions options);

  // All the columns, or those before an early stop.
  Index used_columns() const;

  // The leading rows of Qᵀ b, one per column: for the constructor's b, or for another.
  Matrix projected() const { return projected_; }
  Matrix project(const Source& b) const;

  // The pivots' values, given the projection's leading rows above the other columns' values.
  Matrix solve(MatrixView stacked) const;

  // The triangle that couples the columns after the pivots.
  Matrix remainder() const;

 private:
  struct Panel {
    Range columns;  // padded to whole strips
    Buffer r;       // every row of R down to the diagonal
    Buffer v, t;
  };

  Range true_columns(const Panel& panel) const { return panel.columns.overlap({0, columns_}); }
  void start_panel(Panel& panel, const Source& a, FactorOptions options) const;
  void fold(const Source& a, Range chunk, FactorOptions options, Tile top, Tile bottom);

  Index rows_, columns_, pivots_;
  bool streamed_;
  std::vector<Panel> panels_;
  Matrix projected_;
};

}  // namespace fenpde
