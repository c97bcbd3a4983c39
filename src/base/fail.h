#pragma once

#include <fmt/core.h>
#include <plica/error.h>

#include <utility>

namespace plica {

// Throws a formatted error. It stays out of line, so that checks cost their callers one branch.
template <class ErrorType = ValueError, class... Args>
[[noreturn, gnu::cold, gnu::noinline]] void fail(fmt::format_string<Args...> text, Args&&... args) {
  throw ErrorType(fmt::format(text, std::forward<Args>(args)...));
}

// Runs `work`. If that fails, the error gets `context()` in front and keeps its type.
template <class Context, class Work>
auto in_context(const Context& context, const Work& work) {
  try {
    return work();
  } catch (const AxisError& error) {
    fail<AxisError>("{}: {}", context(), error.what());
  } catch (const IndexError& error) {
    fail<IndexError>("{}: {}", context(), error.what());
  } catch (const OverflowError& error) {
    fail<OverflowError>("{}: {}", context(), error.what());
  } catch (const TypeError& error) {
    fail<TypeError>("{}: {}", context(), error.what());
  } catch (const MemoryError& error) {
    fail<MemoryError>("{}: {}", context(), error.what());
  } catch (const DeviceError& error) {
    fail<DeviceError>("{}: {}", context(), error.what());
  } catch (const OSError& error) {
    throw OSError(fmt::format("{}: {}", context(), error.what()), error.code());
  } catch (const ValueError& error) {
    fail("{}: {}", context(), error.what());
  }
}

}  // namespace plica
