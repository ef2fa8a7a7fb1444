// incerta._core: the C++ API, for the package's Python code alone. That checks and converts the arguments first.

#include "python/src/shared.hpp"

namespace incerta::python {

INCERTA_WORDS(ErrorCode, invalid_argument, invalid_data, wrong_device, out_of_memory, unavailable, device_failure);
INCERTA_WORDS(Reason, other, out_of_range, wrong_shape, wrong_type, bad_value, usage, needs_setting, bad_format,
              file_system, empty_row, row_sum, stopped);

namespace {

nb::object errors() { return nb::module_::import_("incerta._errors"); }

nb::object in_keywords(const Message& message) {
  const nb::object spell = errors().attr("spell_setting");
  return to_python_text(message.text([&](const Setting& setting) {
    return std::string(nb::str(spell(to_python_text(setting.option), to_python_text(setting.value))).c_str());
  }));
}

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    nb::dict place;
    const FilePlace& in_file = error.file_place();
    for (const auto& [axis, index] : error.place()) place[axis.c_str()] = index;
    if (!in_file.file.empty()) place["file"] = to_python_text(in_file.file);
    if (in_file.line > 0) place["line"] = in_file.line;
    if (!in_file.column.empty()) place["column"] = to_python_text(in_file.column);
    const nb::object exception = errors().attr("exception_for")(
        word_of(error.code()), word_of(error.reason()), in_keywords(error.message()), error.argument().c_str(), place);
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

// Device memory for frameworks that have no arrays to write into.
Buffer allocate(Context& ctx, std::size_t bytes) { return {ctx.allocator(), std::max<std::size_t>(bytes, 1)}; }

nb::object export_buffer(nb::handle handle, const nb::tuple& extents, int code, int bits) {
  const auto& held = nb::cast<const Handle&>(handle);
  std::vector<std::size_t> shape;
  for (const nb::handle extent : extents) shape.push_back(nb::cast<std::size_t>(extent));
  const nb::dlpack::dtype dtype{static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(bits), 1};
  const int device = static_cast<int>(nb::cast<const ContextPool&>(held.pool).device());
  return nb::ndarray<nb::array_api>(static_cast<Buffer*>(held.value.get())->data(), shape.size(), shape.data(), handle,
                                    nullptr, dtype, nb::device::cuda::value, device)
      .cast();
}

void copy_contiguous(Context& ctx, const Input<1>& from, const Output<1>& to) {
  const auto bytes = [](const auto& values) { return Shape<1>{values.size() * size_of(values.type)}; };
  copy(ctx, View<const std::byte>(from.data, bytes(from), from.device), View<std::byte>(to.data, bytes(to), to.device));
}

}  // namespace

void log_notice(const Message& notice) {
  const WithGil gil;
  call_python(errors().attr("logger").attr("info"), in_keywords(notice));
}

void define_call(nb::module_& module, const char* name, std::size_t arguments,
                 std::function<nb::object(Call&, const nb::args&)> body) {
  module.def(name, [arguments, body = std::move(body)](nb::handle pool, const nb::args& given) {
    if (given.size() != arguments) throw nb::type_error("a function of _core got the wrong number of arguments");
    Call call(pool);
    return body(call, given);
  });
}

}  // namespace incerta::python

NB_MODULE(_core, module) {
  using namespace incerta;
  using namespace incerta::python;
  // Daemon threads and tracebacks may rightly hold objects at exit.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate_error);
  nb::class_<ContextPool>(module, "ContextPool")
      .def(nb::init<int, std::uintptr_t, bool, nb::object>(), nb::arg("device"), nb::arg("stream"), nb::arg("serial"),
           nb::arg("stream_owner").none());
  const nb::class_<Handle> handle(module, "Handle");
  module.attr("version") = version().c_str();
  module.def("set_threads", [](int threads) { ContextPool::threads = threads; });
  module.def("export_buffer", export_buffer);
  define(module, "allocate", allocate);
  define(module, "copy", copy_contiguous);
  define(
      module, "describe", +[](Context& ctx) { return ctx.description(); });
  define_uncertainty(module);
  define_calibration(module);
  define_networks(module);
  define_models(module);
  define_sampling(module);
  define_graphs(module);
  define_optimization(module);
  define_rules(module);
}
