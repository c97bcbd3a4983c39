// Pictures of layouts, which notebooks show.
#include "bindings.h"

namespace plica::python {
namespace {

template <class T, class LayoutOf>
void def_picture(nb::module_& module, const LayoutOf& layout_of) {
  module.def("_to_svg", [=](const T& x) { return to_svg(layout_of(x)); });
  // A notebook shows the text instead if this gives None.
  nb::borrow<nb::class_<T>>(nb::type<T>())
      .def("_repr_svg_", [=](const T& self) -> std::optional<std::string> {
        try {
          return to_svg(layout_of(self));
        } catch (const Error&) {
          return std::nullopt;
        }
      });
}

}  // namespace

void bind_drawing(nb::module_& module) {
  def_picture<Layout>(module, [](const Layout& self) { return self; });
  def_picture<View>(module, [](const View& self) { return Layout(self); });
  def_picture<Transform>(module, [](const Transform& self) { return self.bind(Sizes()); });
  module.def("_to_svg", [](TensorArg x) { return to_svg(*x); });
}

}  // namespace plica::python
