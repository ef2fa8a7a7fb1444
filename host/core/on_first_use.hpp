#pragma once

#include <mutex>
#include <optional>

namespace incerta {

/// A value that is made by the first thread that needs it.
template <class T>
class OnFirstUse {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(make());
    return *value_;
  }
  [[nodiscard]] bool is_made() const {
    const std::lock_guard lock(mutex_);
    return value_.has_value();
  }

 private:
  mutable std::mutex mutex_;
  mutable std::optional<T> value_;
};

}  // namespace incerta
