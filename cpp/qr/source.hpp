// Matrices that are never stored: the factorisation asks for one tile at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tile.hpp"

namespace fenpde {

class Source {
 public:
  Source(Index row_count, Index column_count)
      : rows(checked_size(row_count)), columns(checked_size(column_count)) {}
  virtual ~Source() = default;

  // Adds the given entries to the top left of `out`. Safe to call from several threads.
  virtual void add_to(Range row_range, Range column_range, Tile out) const = 0;

  // Writes the whole matrix over `out`.
  void assemble(Tile out) const;

  // Writes Σ_k shares(j, k) × column indices(j, k) over each column j of `out`.
  void assemble_mixed(const IntMatrix& indices, const Matrix& shares, Tile out) const;

  const Index rows, columns;
};

// A sum of rectangular pieces.
class Mosaic : public Source {
 public:
  using Source::Source;
  // Adds a part of a piece, given in the piece's own rows and columns.
  using Painter = std::function<void(Range, Range, Tile)>;

  void place(Range row_range, Range column_range, Painter painter);
  // The caller keeps the storage of `values` alive.
  void place_dense(Index row, Index column, MatrixView values);
  void place_diagonal(Index row, Index column, Index size, double value);
  void add_to(Range row_range, Range column_range, Tile out) const override;

 private:
  struct Piece {
    Range rows, columns;
    Painter painter;
  };
  std::vector<Piece> pieces_;
};

// The first `kept` rows of a matrix, followed by a sparse sign sketch of the others. A nearly
// consistent least-squares problem has nearly the same solution after sketching.
class Sketch : public Source {
 public:
  Sketch(const Source& original, Index kept, Index sketched, std::uint64_t seed);

  // Serves all rows at once, since each depends on every row of the original.
  void add_to(Range row_range, Range column_range, Tile out) const override;

 private:
  const Source& original_;
  Index kept_;
  std::uint64_t seed_;
};

}  // namespace fenpde
