#include "host/io/graph/edge_store.hpp"

#include <utility>
#include <vector>

namespace incerta::io {
namespace {

constexpr Index edges_at_once = 1 << 17;

}  // namespace

void EdgeStore::append(const EdgeSpans& edges) {
  if (files_) {
    files_->sources.append(edges.sources);
    files_->targets.append(edges.targets);
    files_->weights.append(edges.weights);
  } else {
    sources.append(edges.sources);
    targets.append(edges.targets);
    weights.append(edges.weights);
  }
}

void EdgeStore::spill(const std::string& folder) {
  if (files_) return;
  files_ = std::make_unique<Files>(folder);
  append({sources.values(), targets.values(), weights.values()});
  sources = {};
  targets = {};
  weights = {};
}

void EdgeStore::for_each_part(const std::function<void(const EdgeSpans&)>& visit) const {
  if (!files_) return visit({sources.values(), targets.values(), weights.values()});
  std::vector<Handle> from;
  std::vector<Handle> to;
  std::vector<double> amounts;
  for (Index first = 0; first < size(); first += edges_at_once) {
    const auto read = [&](const SpillFile& file, auto& values) {
      values.resize(file.bytes() > 0 ? std::min(edges_at_once, size() - first) : 0);
      file.read(first, std::span(values));
    };
    read(files_->sources, from);
    read(files_->targets, to);
    read(files_->weights, amounts);
    visit({from, to, amounts});
  }
}

void EdgeStore::for_each_list_of_ends(Access access, const std::function<void(std::span<Handle>)>& visit) {
  if (!files_) {
    visit(sources.values());
    visit(targets.values());
    return;
  }
  std::vector<Handle> ends;
  for (SpillFile* file : {&files_->sources, &files_->targets}) {
    for (Index first = 0; first < size(); first += edges_at_once) {
      ends.resize(std::min(edges_at_once, size() - first));
      file->read(first, std::span(ends));
      visit(ends);
      if (access == Access::rewrite) file->write(first, std::span(ends));
    }
  }
}

}  // namespace incerta::io
