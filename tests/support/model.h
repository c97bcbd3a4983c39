// Random views, arithmetic and writes, on tensors and on a plain model of them alike.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "support/chains.h"

namespace plica::testing {

// A tensor is modelled as positions in a memory. Views share that, and other results have their
// own.
class Model {
 public:
  Model(Random& random, Index most_elements) : random_(random), most_elements_(most_elements) {}

  // One more operation. The model changes only if plica did not throw.
  void step();
  // Throws `std::logic_error`, with all steps so far, if a tensor differs from its model.
  void check() const;

 private:
  struct Entry {
    std::vector<Index> values() const;

    Tensor tensor;
    std::shared_ptr<std::vector<Index>> memory;
    std::vector<Index> positions;
  };

  static Entry result(const Tensor& tensor, std::vector<Index> values);
  const Entry& any_entry();
  Entry fresh(const Shape& shape);
  Entry moved(const Entry& from, Moves moves);
  Entry operand_like(const Entry& other);
  Entry combined(const Entry& a);
  Entry reduced(const Entry& from);
  void write(const Entry& to);
  void read(const Entry& entry);
  void require(bool holds, const std::string& what) const;

  Random& random_;
  Index most_elements_;
  std::vector<Entry> entries_;
  std::string text_;
};

}  // namespace plica::testing
