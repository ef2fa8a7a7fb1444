#include "host/cli/models/model_weights.hpp"

#include <algorithm>
#include <filesystem>
#include <numeric>

#include "host/cli/models/table_input.hpp"
#include "host/io/text/values.hpp"

namespace incerta::cli {
namespace {

// The table's row for each model: by name, or in order if it has no column of names.
std::vector<Index> rows_for(const io::DataTable& table, const std::vector<std::string>& names) {
  if (table.rows() != std::ssize(names))
    io::refuse(table.path(), "has {} rows, from {} to {}, but there are {} models", table.rows(),
               io::shown(table.cell(0, 0)), io::shown(table.cell(table.rows() - 1, 0)), names.size());
  std::vector<Index> in_order(names.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  const std::optional<Index> column = table.find("model");
  if (!column) return in_order;
  using Path = std::filesystem::path;
  const auto whole = [](const Path& path) { return path.lexically_normal(); };
  const auto last_part = [](const Path& path) { return path.filename(); };
  const auto stem = [](const Path& path) { return path.stem(); };
  bool any_named = false;
  for (Path (*key)(const Path&) : {+whole, +last_part, +stem}) {
    std::vector<Index> rows;
    for (const std::string& name : names) {
      for (const Index row : in_order) {
        if (key(table.cell(row, *column)) == key(name)) rows.push_back(row);
      }
    }
    if (std::ranges::is_permutation(rows, in_order)) return rows;
    any_named = any_named || !rows.empty();
  }
  if (any_named) io::refuse(table.path(), "names some of these models, but not each of them once");
  io::refuse(table.path(), "names none of these models; rename them there, or give the weights in order, as 0.7,0.3");
}

void read_weights_table(Run& run, const std::string& path, WeighedModels& models) {
  const io::DataTable table(path, {"model", "weight", "weighting"}, run.reading().secondary());
  const Index column = table.columns() == 1 ? 0 : table.column("weight", "--weights");
  const std::vector<double> weights = table.numbers(column);
  const std::optional<Index> caution = table.find("caution");
  for (const Index row : rows_for(table, models.names)) {
    if (!(weights[row] >= 0))
      io::refuse(table.place(row, column), "{} is not a weight", io::shown(table.cell(row, column)));
    if (caution) models.cautions[models.weights.size()] = table.cell(row, *caution);
    models.weights.push_back(weights[row]);
  }
  if (const std::optional<Index> method = table.find("weighting")) {
    for (std::size_t i = 0; i < weighting_words.size(); ++i) {
      if (io::folded(table.cell(0, *method)) == io::folded(weighting_words[i]))
        models.weighting = static_cast<Weighting>(i);
    }
  }
}

}  // namespace

void WeighedModels::add_caution(std::size_t model, const std::string& caution) {
  if (caution.empty() || cautions[model].find(caution) != std::string::npos) return;
  cautions[model].append(cautions[model].empty() ? "" : "; ").append(caution);
}

Flag model_weights_flag(std::string& word) {
  return {"--weights", InputPath{&word},
          "Of several models: numbers such as 0.7,0.3, or a table from `compare -o` (default equal)"};
}

WeighedModels read_model_weights(Run& run, const std::string& word, const std::vector<std::string>& names) {
  WeighedModels models{{names, {}, word.empty() ? Weighting::equal : Weighting::given},
                       std::vector<std::string>(names.size())};
  const std::vector<std::string> parts = split_at_commas({word});
  if (word.empty()) {
    models.weights.assign(names.size(), 1);
  } else if (std::ranges::all_of(parts, [](const std::string& part) { return io::parse_real(part).has_value(); })) {
    if (parts.size() != names.size())
      io::refuse("--weights", "has {} numbers, but there are {} models", parts.size(), names.size());
    for (const std::string& part : parts) {
      models.weights.push_back(io::parse_real(part).value_or(0));
      if (!(models.weights.back() >= 0 && models.weights.back() <= 1e290))
        io::refuse("--weights", "{} is not a weight", io::shown(part));
    }
  } else {
    read_weights_table(run, word, models);
  }
  const double total = std::accumulate(models.weights.begin(), models.weights.end(), 0.0);
  if (total == 0) io::refuse("--weights", "they sum to zero");
  for (double& weight : models.weights) weight /= total;
  return models;
}

void summarize_models(Run& run, const WeighedModels& models) {
  run.summary["models"] = models.names;
  run.summary["weighting"] = models.weighting_word();
  run.summary["weights"] = models.weights;
  run.summary["cautions"] = models.cautions;
  run.say("The models' weights ({}):", models.weighting_word());
  for (std::size_t i = 0; i < models.names.size(); ++i) {
    run.say("  {:.3f}  {}{}{}", models.weights[i], io::printable(models.names[i]),
            models.cautions[i].empty() ? "" : "  Caution: ", io::printable(models.cautions[i]));
  }
}

}  // namespace incerta::cli
