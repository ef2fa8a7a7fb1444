#include "host/io/file/reading.hpp"

namespace incerta::io {

ReadOptions ReadOptions::secondary() const {
  ReadOptions other = *this;
  other.format = {.decimal = format.decimal,
                  .encoding = format.encoding,
                  .keeps_totals = format.keeps_totals,
                  .keeps_na = format.keeps_na,
                  .is_secondary = true};
  return other;
}

int ReadOptions::thread_count() const { return Context::cpu({.threads = threads}).threads(); }

void ReadOptions::notice(const Message& message) const {
  if (on_notice) on_notice(message);
}

void ReadOptions::enter(Phase phase) const {
  if (on_phase) on_phase(phase);
}

}  // namespace incerta::io
