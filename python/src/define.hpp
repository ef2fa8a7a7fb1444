#pragma once

// Makes a C++ function callable from Python as `name(pool, *arguments)`. It runs without the GIL.

#include <functional>

#include "incerta/array.hpp"
#include "python/src/convert.hpp"

namespace incerta::python {

/// Marks a parameter that is an object in a `Handle`.
template <class T>
struct Held {
  T* value = nullptr;
  T& operator*() const { return *value; }
  T* operator->() const { return value; }
};

template <class T>
void read(Call& call, nb::handle value, std::string_view /*name*/, Held<T>& to) {
  to.value = static_cast<T*>(call.borrow_object(value, typeid(T), std::is_const_v<T> ? Access::read : Access::write));
}

/// Sends a reader's notices to the logger "incerta".
void log_notice(const Message& notice);

template <class T>
T argument(Call& call, nb::handle value, std::string_view name) {
  T result{};
  constexpr bool is_required = std::is_scalar_v<T> || std::is_same_v<T, std::string> || is_a<T, Held>;
  if (is_required || !value.is_none()) read(call, value, name, result);
  // Even with no reporter, this is what lets Ctrl-C through.
  if constexpr (requires { result.progress; }) result.progress = [&call](double share) { return call.report(share); };
  if constexpr (std::is_same_v<T, io::ReadOptions>) {
    result.on_notice = log_notice;
    result.threads = call.context().host_threads();
  }
  return result;
}

template <class Function>
auto run_without_gil(Call& call, const Function& function) {
  try {
    const WithoutGil unlocked;
    return function();
  } catch (...) {
    call.finish();
    throw;
  }
}

void define_call(nb::module_& module, const char* name, std::size_t arguments,
                 std::function<nb::object(Call&, const nb::args&)> body);

/// `function` takes a `Context&`, or a `Call&`, and then its arguments. `names` are those of the first of these, for
/// refusals.
template <class Result, class First, class... Parameters>
void define(nb::module_& module, const char* name, Result (*function)(First&, Parameters...),
            std::array<std::string_view, sizeof...(Parameters)> names = {}) {
  define_call(module, name, sizeof...(Parameters), [function, names](Call& call, const nb::args& given) -> nb::object {
    auto arguments = [&]<std::size_t... at>(std::index_sequence<at...>) {
      return std::tuple<std::remove_cvref_t<Parameters>...>{
          argument<std::remove_cvref_t<Parameters>>(call, given[at], names[at])...};
    }
    (std::index_sequence_for<Parameters...>{});
    const auto run = [&] {
      return std::apply([&](auto&... each) { return function(call, std::move(each)...); }, arguments);
    };
    if constexpr (std::is_void_v<Result>) {
      run_without_gil(call, run);
      call.finish();
      return nb::none();
    } else {
      auto result = run_without_gil(call, run);
      call.finish();
      return to_python(call, std::move(result));
    }
  });
}

/// A Python function of arrays, for the library to call without the GIL. It gets copies, so that no array of the user's
/// or of a traceback can outlive its memory.
struct ArrayFunction {
  /// `empty(shape, dtype)` makes an array on the call's device.
  nb::handle empty;
  /// Returns a tuple of contiguous arrays.
  nb::handle function;

  template <class T, class... Results>
  void operator()(Call& call, Context& ctx, const View<const T, 2>& input, const Results&... results) const {
    const WithGil gil;
    const auto& pool = nb::cast<const ContextPool&>(call.pool());
    nb::ndarray<nb::ro> keeper;
    const nb::object copied =
        call_python(empty, nb::make_tuple(input.shape[0], input.shape[1]), sizeof(T) == 4 ? "float32" : "float64");
    copy(ctx, input, typed_view<T, 2>(import_array(pool, copied, keeper)));
    const nb::object returned = call_python(function, copied);
    std::size_t at = 0;
    const auto take = [&]<class R, int Rank>(const View<R, Rank>& result) {
      if (const nb::object array = returned[at++]; !array.is_none())
        copy(ctx, typed_view<R, Rank>(import_array(pool, array, keeper)), result);
    };
    (take(results), ...);
  }
};

/// A user's function: a Python one, or else the address of a compiled one and the pointer that it gets.
struct Callback : ArrayFunction {
  std::uintptr_t address = 0;
  std::uintptr_t data = 0;

  template <class Signature>
  [[nodiscard]] Signature* compiled() const {
    return reinterpret_cast<Signature*>(address);  // NOLINT(performance-no-int-to-ptr): Python gives an integer.
  }
  [[nodiscard]] void* user_data() const { return reinterpret_cast<void*>(data); }  // NOLINT(performance-no-int-to-ptr)
};
INCERTA_FIELDS(Callback, empty, function, address, data);

void define_uncertainty(nb::module_& module);
void define_calibration(nb::module_& module);
void define_networks(nb::module_& module);
void define_models(nb::module_& module);
void define_sampling(nb::module_& module);
void define_graphs(nb::module_& module);
void define_optimization(nb::module_& module);
void define_rules(nb::module_& module);

}  // namespace incerta::python
