#include <plica/detail/context.h>

namespace plica {

void detail::rethrow_in_context(const std::string& context) {
  const auto text_of = [&](const Error& error) { return context + ": " + error.what(); };
  try {
    throw;
  } catch (const AxisError& error) {
    throw AxisError(text_of(error));
  } catch (const IndexError& error) {
    throw IndexError(text_of(error));
  } catch (const OverflowError& error) {
    throw OverflowError(text_of(error));
  } catch (const TypeError& error) {
    throw TypeError(text_of(error));
  } catch (const MemoryError& error) {
    throw MemoryError(text_of(error));
  } catch (const DeviceError& error) {
    throw DeviceError(text_of(error));
  } catch (const OSError& error) {
    throw OSError(text_of(error), error.code());
  } catch (const ValueError& error) {
    throw ValueError(text_of(error));
  }
}

}  // namespace plica
