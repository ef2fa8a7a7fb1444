#include <algorithm>
#include <filesystem>
#include <numeric>

#include "host/io/file/words.hpp"
#include "incerta/io/model.hpp"
#include "incerta/io/table.hpp"

namespace incerta::io {
namespace {

// The table's row for each model: by name, or in order if it has no column of names.
std::vector<Index> rows_for(const DataTable& table, const std::vector<std::string>& names) {
  if (table.rows() != std::ssize(names)) {
    refuse(table.path(), "has {} rows, from {} to {}, but there are {} models", table.rows(), shown(table.cell(0, 0)),
           shown(table.cell(table.rows() - 1, 0)), names.size());
  }
  std::vector<Index> in_order(names.size());
  std::iota(in_order.begin(), in_order.end(), 0);
  const std::optional<Index> column = table.find("model");
  if (!column) return in_order;

  using Path = std::filesystem::path;
  const auto whole = [](const Path& path) { return path.lexically_normal(); };
  const auto last_part = [](const Path& path) { return path.filename(); };
  const auto stem = [](const Path& path) { return path.stem(); };
  bool is_any_named = false;
  for (Path (*key)(const Path&) : {+whole, +last_part, +stem}) {
    std::vector<Index> rows;
    for (const std::string& name : names) {
      for (const Index row : in_order) {
        if (key(table.cell(row, *column)) == key(name)) rows.push_back(row);
      }
    }
    if (std::ranges::is_permutation(rows, in_order)) return rows;
    is_any_named = is_any_named || !rows.empty();
  }
  if (is_any_named) refuse(table.path(), "names some of these models, but not each of them once");
  refuse(table.path(), "names none of these models; rename them there, or give the weights in order, as 0.7,0.3");
}

}  // namespace

Models load_models(const std::vector<std::string>& paths, const std::string& encoding) {
  Models models;
  for (const std::string& path : paths) {
    const Variable& target = models.emplace_back(load_model(path, encoding)).target;
    const Variable& first = models[0].target;
    if (folded(target.name) != folded(first.name))
      refuse(path, "predicts {}, but {} predicts {}", shown(target.name), paths[0], shown(first.name));
    if (target.levels != first.levels) refuse(path, "does not have the same classes as {}", paths[0]);
  }
  return models;
}

Posteriors posteriors_of(const Models& models) {
  Posteriors posteriors;
  for (const StoredModel& model : models) posteriors.emplace_back(model.posterior);
  return posteriors;
}

void WeighedModels::add_caution(std::size_t model, const std::string& caution) {
  std::string& own = cautions.at(model);
  if (!contains(own, caution)) own.append(own.empty() ? "" : "; ").append(caution);
}

void WeighedModels::caution_unconverged(const Models& models) {
  for (std::size_t i = 0; i < models.size(); ++i) {
    if (!models[i].converged) add_caution(i, "its fit had not converged, so its epistemic part is approximate");
  }
}

WeighedModels weigh_as_given(const std::vector<std::string>& names, const std::vector<double>& weights) {
  if (!weights.empty() && weights.size() != names.size())
    refuse_option("weights", "has {} numbers, but there are {} models", weights.size(), names.size());
  for (const double weight : weights) {
    if (!(weight >= 0 && weight <= largest_amount)) refuse_option("weights", "\"{}\" is not a weight", weight);
  }
  WeighedModels models{{names, weights, weights.empty() ? Weighting::equal : Weighting::given},
                       std::vector<std::string>(names.size())};
  models.weights.resize(names.size(), 1);
  const double total = std::accumulate(models.weights.begin(), models.weights.end(), 0.0);
  if (total == 0) refuse_option("weights", "they sum to zero");
  for (double& weight : models.weights) weight /= total;
  return models;
}

WeighedModels read_model_weights(const std::string& path, const std::vector<std::string>& names,
                                 const ReadOptions& reading) {
  const DataTable table(path, {.wanted = {"model", "weight", "weighting"}}, reading);
  const Index column = table.columns() == 1 ? 0 : table.column("weight", mark_settings("[[weights]]"));
  const std::vector<double> numbers = table.numbers(column);
  const std::vector<Index> rows = rows_for(table, names);
  std::vector<double> weights;
  for (const Index row : rows) {
    if (!(numbers[row] >= 0)) refuse(table.place(row, column), "{} is not a weight", shown(table.cell(row, column)));
    weights.push_back(numbers[row]);
  }

  WeighedModels models = weigh_as_given(names, weights);
  if (const std::optional<Index> caution = table.find("caution")) {
    for (std::size_t i = 0; i < rows.size(); ++i) models.cautions[i] = table.cell(rows[i], *caution);
  }
  if (const std::optional<Index> method = table.find("weighting")) {
    const auto word = std::ranges::find(weighting_words, folded(table.cell(0, *method)), folded);
    if (word != weighting_words.end()) models.weighting = static_cast<Weighting>(word - weighting_words.begin());
  }
  return models;
}

}  // namespace incerta::io
