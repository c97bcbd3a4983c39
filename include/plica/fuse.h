#pragma once

#pragma GCC visibility push(default)
namespace plica {

/// While one lives, its thread promises that memory which plica shares with others, such as that of
/// `from_memory`, changes only through plica and stays where it is. Work on that memory then stays
/// pending, and fuses. Scopes nest.
class Fuse {
 public:
  [[nodiscard]] Fuse();
  Fuse(const Fuse&) = delete;
  Fuse& operator=(const Fuse&) = delete;
  /// The outermost scope makes the tensors that outlive it independent of that memory. If that
  /// fails, as for want of memory, it throws unless an exception is under way, and so does any
  /// later use of their values.
  ~Fuse() noexcept(false);
};

/// `auto scope = plica::fuse();`
[[nodiscard]] inline Fuse fuse() { return {}; }

}  // namespace plica
#pragma GCC visibility pop
