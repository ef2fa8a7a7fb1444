#include "python/src/convert.hpp"

namespace incerta::python {
namespace {

std::string complaint(std::string_view name, nb::handle value, const std::string& what) {
  const nb::object shown = nb::module_::import_("reprlib").attr("repr")(value);
  return std::string(name) + " is " + nb::str(shown).c_str() + ", but must be " + what;
}

Draws draws_of(const Tensor& tensor) { return {tensor.data, tensor.type, tensor.shape, tensor.strides, tensor.device}; }

}  // namespace

void refuse_value(std::string_view name, nb::handle value, const std::string& what) {
  throw Error(ErrorCode::invalid_argument, complaint(name, value, what), {}, {Reason::bad_value, std::string(name)});
}

void refuse_type(std::string_view name, nb::handle value, const std::string& what) {
  throw nb::type_error(complaint(name, value, what).c_str());
}

std::string_view text_of(nb::handle value, std::string_view name) {
  if (!nb::isinstance<nb::str>(value)) refuse_type(name, value, "a string");
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(value.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

nb::object to_python_text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape");
  if (decoded == nullptr) throw nb::python_error();
  return nb::steal(decoded);
}

bool is_word(std::string_view given, std::string_view word) {
  if (given == "auto") return word == "automatic";
  return std::ranges::equal(given, word, {}, [](char letter) { return letter == '-' ? '_' : letter; });
}

nb::object whole_number(nb::handle value, std::string_view name) {
  if (PyIndex_Check(value.ptr()) != 0) return nb::int_(value);
  if (!nb::isinstance<nb::float_>(value)) refuse_type(name, value, "a whole number");
  if (!nb::cast<bool>(value.attr("is_integer")())) refuse_value(name, value, "a whole number");
  return nb::int_(value);
}

void read(Call& /*call*/, nb::handle value, std::string_view name, bool& to) {
  to = value.equal(nb::bool_(true));
  if (!to && !value.equal(nb::bool_(false))) refuse_type(name, value, "True or False");
}

void read(Call& /*call*/, nb::handle value, std::string_view name, char& to) {
  const std::string_view text = text_of(value, name);
  if (text.size() != 1) refuse_value(name, value, "one character");
  to = text[0];
}

void read(Call& /*call*/, nb::handle value, std::string_view name, double& to) {
  if (!nb::try_cast(value, to)) refuse_type(name, value, "a number");
}

// A path comes as bytes, since its name need not be UTF-8.
void read(Call& /*call*/, nb::handle value, std::string_view name, std::string& to) {
  if (nb::bytes bytes; nb::try_cast(value, bytes, false)) {
    to.assign(bytes.c_str(), bytes.size());
  } else {
    to = text_of(value, name);
  }
}

void read(Call& call, nb::handle value, std::string_view /*name*/, Draws& to) {
  if (!nb::isinstance<nb::list>(value)) {
    to = draws_of(call.borrow_array(value));
    return;
  }
  std::vector<Draws> each;
  for (const nb::handle item : value) each.push_back(draws_of(call.borrow_array(item)));
  to = Draws::separate(each);
}

}  // namespace incerta::python
