// Views and layouts over integers.
#include "layout/layout-inl.h"
#include "layout/reshape-inl.h"
#include "layout/view-inl.h"
#include "layout/view_moves-inl.h"

namespace plica {

template class BasicView<Index>;
template class BasicLayout<Index>;

std::string to_string(const View& view) { return describe(view); }
std::string to_string(const Layout& layout) { return describe(layout); }

}  // namespace plica
