// Pictures of layouts, which notebooks show.
#include "bindings.h"

namespace plica::python {
namespace {

// A notebook shows the text instead if this gives None.
template <class T, class LayoutOf>
void def_picture(const LayoutOf& layout_of) {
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
  def_picture<Layout>([](const Layout& self) { return self; });
  def_picture<View>([](const View& self) { return Layout(self); });
  def_picture<Transform>([](const Transform& self) { return self.bind(Sizes()); });
  module.def("_to_svg", nb::overload_cast<const Layout&>(&to_svg));
  module.def("_to_svg", [](TensorArg x) { return to_svg(*x); });
}

}  // namespace plica::python
