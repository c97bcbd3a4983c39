// Finding and replacing the variables of a `Dim`.
#pragma once

#include <plica/dim.h>

#include <map>
#include <optional>
#include <set>
#include <string>

namespace plica::symbolic {

using Names = std::set<std::string, std::less<>>;
using Values = std::map<std::string, Dim, std::less<>>;

// Adds the variables of `dim` that `variables` lacks. One name may come with several bounds.
void collect_variables(const Dim& dim, Dims& variables);
Names names_in(const Dims& dims);

// Throws if a name has two values.
Values values_of(const Sizes& sizes);

// Replaces variables, all at once. Throws `ValueError`, with no operation in its text, if a value
// is sure to be out of bounds or a quotient is not whole.
Dim replaced(const Dim& dim, const Values& values);
Dims replaced(Dims dims, const Values& values);

// "h=14, p=16": the variables of `dims` that have values.
std::string describe_values(const Dims& dims, const Values& values);

// `(slope * variable + rest) / denominator`, where none of the three has the variable.
struct Linear {
  Dim slope;
  Dim rest;
  Dim denominator;
};
std::optional<Linear> as_linear(const Dim& dim, const std::string& name);

}  // namespace plica::symbolic
