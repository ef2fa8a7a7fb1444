#pragma once

// The edges of a graph while it is read: in memory, or once they outgrow that, in files.

#include "host/core/memory/spill_file.hpp"
#include "host/io/file/growing_array.hpp"
#include "host/io/graph/id_table.hpp"

namespace incerta::io {

struct EdgeSpans {
  std::span<const Handle> sources;
  std::span<const Handle> targets;
  /// Empty unless weights are used.
  std::span<const double> weights;
};

class EdgeStore {
 public:
  /// These three are empty once the edges are spilled.
  GrowingArray<Handle> sources;
  GrowingArray<Handle> targets;
  GrowingArray<double> weights;

  [[nodiscard]] Index size() const { return files_ ? files_->sources.bytes() / Index{sizeof(Handle)} : sources.size(); }
  [[nodiscard]] bool has_weights() const { return files_ ? files_->weights.bytes() > 0 : weights.size() > 0; }
  [[nodiscard]] bool is_spilled() const { return files_ != nullptr; }

  void append(const EdgeSpans& edges);
  /// Moves the edges to files, where any further ones follow them.
  void spill(const std::string& folder);

  void for_each_part(const std::function<void(const EdgeSpans&)>& visit) const;
  /// As `HandleLists`, over the sources and the targets.
  void for_each_list_of_ends(Access access, const std::function<void(std::span<Handle>)>& visit);

 private:
  struct Files {
    explicit Files(const std::string& folder) : sources(folder), targets(folder), weights(folder) {}
    SpillFile sources;
    SpillFile targets;
    SpillFile weights;
  };
  std::unique_ptr<Files> files_;
};

}  // namespace incerta::io
