#pragma once

// Converts arguments from Python, and results to it. Views cross without a copy, and None is whatever was left out.

#include <algorithm>
#include <optional>
#include <string>

#include "incerta/draws.hpp"
#include "incerta/io/reading.hpp"
#include "incerta/progress.hpp"
#include "python/src/call.hpp"
#include "python/src/reflect.hpp"

namespace incerta::python {

INCERTA_WORDS(Stop, generations, evaluations, seconds, good_enough, stagnation, progress, iterations, finished);

/// Throws ValueError or TypeError: "name is VALUE, but must be what".
[[noreturn]] void refuse_value(std::string_view name, nb::handle value, const std::string& what);
[[noreturn]] void refuse_type(std::string_view name, nb::handle value, const std::string& what);

std::string_view text_of(nb::handle value, std::string_view name);
/// Whether a user's word is this one, with hyphens for underscores or not, and "auto" for "automatic".
bool is_word(std::string_view given, std::string_view word);

/// A tensor's layout with `Rank` axes. If it has more, its first ones are contiguous and are taken as one. A vector
/// counts as a column.
template <int Rank>
Layout<Rank> layout_of(const Tensor& tensor) {
  const Index extra = std::ssize(tensor.shape) - Rank;
  if constexpr (Rank == 2) {
    if (extra == -1) return {{tensor.shape[0], 1}, {tensor.strides[0], 1}, tensor.device};
  }
  if (extra < 0) throw nb::value_error("an array has too few axes");
  Layout<Rank> layout{.device = tensor.device};
  std::ranges::copy(tensor.shape.last(Rank), layout.shape.along);
  std::ranges::copy(tensor.strides.last(Rank), layout.strides.along);
  for (Index axis = extra - 1; axis >= 0; --axis) {
    if (layout.shape[0] == 1) layout.strides[0] = tensor.strides[axis];
    if (tensor.shape[axis] > 1 && layout.size() > 0 && tensor.strides[axis] != layout.shape[0] * layout.strides[0])
      throw nb::value_error("an array has too many axes");
    layout.shape[0] *= tensor.shape[axis];
  }
  return layout;
}

// Each `read` leaves the conversion of `value` in `to`. `name` is for a refusal.

void read(Call& call, nb::handle value, std::string_view name, bool& to);
void read(Call& call, nb::handle value, std::string_view name, char& to);
void read(Call& call, nb::handle value, std::string_view name, double& to);
void read(Call& call, nb::handle value, std::string_view name, std::string& to);
void read(Call& call, nb::handle value, std::string_view name, Draws& to);
/// A handle changes no reference count, and so may be copied without the GIL.
inline void read(Call& /*call*/, nb::handle value, std::string_view /*name*/, nb::handle& to) { to = value; }

/// `value` as an int, if it is a whole number of any type, as 1e6 is.
nb::object whole_number(nb::handle value, std::string_view name);

template <std::integral Integer>
void read(Call& /*call*/, nb::handle value, std::string_view name, Integer& to) {
  if (!nb::try_cast(whole_number(value, name), to)) {
    refuse_value(name, value,
                 "from " + std::to_string(std::numeric_limits<Integer>::min()) + " to " +
                     std::to_string(std::numeric_limits<Integer>::max()));
  }
}

template <class Byte, int Rank>
void read(Call& call, nb::handle value, std::string_view /*name*/, AnyView<Byte, Rank>& to) {
  const Tensor tensor = call.borrow_array(value);
  to = {tensor.data, tensor.type, layout_of<Rank>(tensor)};
}

template <class T, int Rank>
View<T, Rank> typed_view(const Tensor& tensor) {
  if (tensor.type != type_of<T>()) throw nb::type_error("an array has the wrong dtype");
  const Layout<Rank> layout = layout_of<Rank>(tensor);
  return {reinterpret_cast<T*>(tensor.data), layout.shape, layout.strides, layout.device};
}

template <class T, int Rank>
void read(Call& call, nb::handle value, std::string_view /*name*/, View<T, Rank>& to) {
  to = typed_view<T, Rank>(call.borrow_array(value));
}

template <class State>
void read(Call& call, nb::handle value, std::string_view /*name*/, Progress<State>& /*to*/) {
  call.report_to(value);
}

template <class T>
void read(Call& call, nb::handle value, std::string_view name, std::optional<T>& to) {
  read(call, value, name, to.emplace());
}

/// Takes a list or a tuple, or for numbers a host array of just their type, in row-major order.
template <class T>
void read(Call& call, nb::handle value, std::string_view name, std::vector<T>& to) {
  to.clear();
  if (nb::isinstance<nb::list>(value) || nb::isinstance<nb::tuple>(value)) {
    for (const nb::handle item : value) read(call, item, name, to.emplace_back());
    return;
  }
  if constexpr (std::is_arithmetic_v<T>) {
    if (nb::ndarray<const T, nb::c_contig, nb::device::cpu> array; nb::try_cast(value, array, false))
      return to.assign(array.data(), array.data() + array.size());
  }
  refuse_type(name, value, "a list");
}

template <Listed T>
void read(Call& call, nb::handle value, std::string_view name, T& to) {
  if constexpr (std::is_enum_v<T>) {
    const std::string_view given = text_of(value, name);
    const auto take_if_given = [&](std::string_view word, T member) {
      to = member;
      return is_word(given, word);
    };
    if (find_member<T>(take_if_given)) return;
    std::string words = "one of";
    find_member<T>([&](std::string_view word, T /*member*/) {
      words.append(" '").append(word).append("',");
      return false;
    });
    words.pop_back();
    refuse_value(name, value, words);
  } else {
    for (const auto [key, item] : nb::cast<nb::dict>(value)) {
      if (item.is_none()) continue;
      const std::string_view given = text_of(key, name);
      const auto read_if_named = [&, item = item](std::string_view field, auto member) {
        if (field == given) read(call, item, field, to.*member);
        return field == given;
      };
      if (!find_member<T>(read_if_named))
        throw nb::type_error(("unexpected keyword argument '" + std::string(given) + "'").c_str());
    }
  }
}

/// A NumPy array that takes over the vector's memory.
template <class T>
nb::object to_numpy(std::vector<T> values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(owned.get(), [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
  std::vector<T>& kept = *owned.release();
  return nb::ndarray<nb::numpy, T>(kept.data(), {kept.size()}, owner).cast();
}

/// Bytes that are not UTF-8, as a path may have, become what `os.fsdecode` makes of them.
nb::object to_python_text(std::string_view text);

template <Listed Enumeration>
nb::object word_of(Enumeration value) {
  std::string_view found;
  find_member<Enumeration>([&](std::string_view word, Enumeration member) {
    found = word;
    return member == value;
  });
  return to_python_text(found);
}

/// A string that is not text.
struct Bytes {
  std::string value;
};

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Parameters>
inline constexpr bool is_a<Template<Parameters...>, Template> = true;

/// A listed struct becomes a dict, a vector of numbers a NumPy array, and any other class a `Handle`.
template <class T>
nb::object to_python(Call& call, T value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return nb::cast(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    return to_python_text(value);
  } else if constexpr (std::is_same_v<T, Bytes>) {
    return nb::bytes(value.value.data(), value.value.size());
  } else if constexpr (std::is_enum_v<T>) {
    return word_of(value);
  } else if constexpr (is_a<T, std::optional>) {
    return value ? to_python(call, std::move(*value)) : nb::none();
  } else if constexpr (is_a<T, std::tuple>) {
    return std::apply([&](auto&... each) { return nb::make_tuple(to_python(call, std::move(each))...); }, value);
  } else if constexpr (is_a<T, std::vector>) {
    if constexpr (std::is_arithmetic_v<typename T::value_type>) {
      return to_numpy(std::move(value));
    } else {
      nb::list items;
      for (auto& item : value) items.append(to_python(call, std::move(item)));
      return items;
    }
  } else if constexpr (Listed<T>) {
    nb::dict fields;
    find_member<T>([&](std::string_view name, auto member) {
      fields[nb::str(name.data(), name.size())] = to_python(call, std::move(value.*member));
      return false;
    });
    return fields;
  } else {
    return nb::cast(Handle{nb::borrow(call.pool()), typeid(T), std::make_shared<T>(std::move(value))});
  }
}

}  // namespace incerta::python
