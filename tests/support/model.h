// Random programs of every type, on tensors and on a plain model of them alike: views, arithmetic,
// reductions, loops, writes and reads.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "support/chains.h"
#include "support/eager.h"

namespace plica::testing {

// A tensor is modelled as positions in a memory. Views share that, and other results have their
// own.
struct Modelled {
  Eager values() const { return positions ? memory->gather(*positions) : *memory; }

  Tensor tensor;
  std::shared_ptr<Eager> memory;
  std::optional<std::vector<Index>> positions = std::nullopt;  // None for all, in order.
};

class Model {
 public:
  struct Options {
    Index most_elements;
    Index longest_loop = 8;
    Device device = {};
    std::filesystem::path folder = {};  // With one, tensors go through files too.
  };
  Model(Random& random, Options options);

  // One more statement, which may be a loop. The model changes only if plica did not throw. Throws
  // `std::logic_error`, with all statements so far, if a tensor that it reads differs from its
  // model.
  void step();
  // Reads all the tensors.
  void check() const;

 private:
  const Modelled& any_entry();
  DType any_type();
  Modelled fresh(const Shape& shape, DType dtype);
  Modelled moved(const Modelled& from);
  Modelled operand_like(const Modelled& other);
  Modelled combined(Modelled a, Modelled b);
  Modelled with_number(Modelled a, Index number);
  Modelled reduced(Modelled from);
  Modelled spread(Modelled from);
  Modelled taken(Modelled from);
  Modelled recast(Modelled from);
  Modelled made();

  struct Loop;
  Modelled neighbour(const Loop& loop);
  Modelled expression(const Loop& loop, int depth);
  void iterate(Loop& loop);
  void loop();

  void write(const Modelled& to, Modelled from);
  void read(const Modelled& entry);
  void evaluate_some();
  void drop();
  void keep(Modelled next);
  std::string new_path();

  void require(bool holds, const std::string& what) const;
  void compare(const Tensor& tensor, const Eager& expected, const std::string& what) const;

  Random* random_;  // A loop puts one in its place that repeats its choices.
  Options options_;
  std::vector<Modelled> entries_;
  bool is_looping_ = false;
  Index files_ = 0;
  std::string text_;
};

}  // namespace plica::testing
