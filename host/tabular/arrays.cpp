#include "host/tabular/arrays.hpp"

#include "host/io/file/refuse.hpp"
#include "host/tabular/frame.hpp"
#include "incerta/io/npy.hpp"
#include "incerta/io/text.hpp"

namespace incerta::io {
namespace {

// Reads the file into `values`, of which the frame's columns are views.
Frame read_features(const std::string& path, std::vector<double>& values, const ReadOptions& reading) {
  reading.enter(Phase::read);
  const NpyFile file(path);
  if (file.shape().size() != 2) refuse(path, "has {} axes, but features need 2: [rows, columns]", file.shape().size());
  const Index rows = file.shape()[0];
  const Index columns = file.shape()[1];
  if (rows == 0 || columns == 0) refuse(path, "has no rows or no columns");
  values = file.read_all();
  reading.enter(Phase::prepare);
  Frame frame{.columns = {}, .name = path};
  for (Index j = 0; j < columns; ++j)
    frame.columns.push_back({std::to_string(j + 1), View<const double>(&values[j], {rows}, {columns})});
  return frame;
}

std::vector<double> read_target_array(const std::string& path, const Frame& features, Missing missing) {
  const NpyFile file(path);
  const Index rows = features.columns[0].values.size();
  if (file.shape() != std::vector{rows} && file.shape() != std::vector<Index>{rows, 1})
    refuse(path, "has the shape [{}], but the features have {} rows", fmt::join(file.shape(), ", "), rows);
  const std::vector<double> targets = file.read_all();
  return targets_in({path, view(targets)}, rows, missing);
}

}  // namespace

EncodedTable read_training_arrays(const std::string& path, const std::string& targets_path,
                                  const EncodeOptions& options, const ReadOptions& reading) {
  if (!names_an_array(targets_path))
    refuse_option("target", "must name an array of targets, since the features are an array");
  std::vector<double> values;
  const Frame features = read_features(path, values, reading);
  const std::vector<double> targets = read_target_array(targets_path, features, options.missing);
  EncodedTable data = encode_training_set(features, {targets_path, view(targets)}, options, reading);
  data.target.name = "target";
  return data;
}

TableCases read_array_cases(const std::string& path, const std::vector<const StoredModel*>& models,
                            const CaseOptions& options, const ReadOptions& reading) {
  if (!options.keep.empty()) refuse_option("keep", "is for text tables");
  std::vector<double> values;
  const Frame features = read_features(path, values, reading);
  std::vector<double> targets;
  if (options.targets == Targets::required && options.target_array.empty())
    refuse(path, "is an array of features, which has no targets to score the models on");
  if (!options.target_array.empty()) {
    targets = read_target_array(options.target_array, features, options.missing);
    if (!models[0]->target.levels.empty()) code_classes(targets, models[0]->target, options.target_array);
  }
  for (const StoredModel* model : models) {
    const std::vector<Variable>& predictors = model->predictors;
    if (predictors.size() != features.columns.size())
      refuse(path, "has {} columns, but the model has {}", features.columns.size(), predictors.size());
    for (std::size_t j = 0; j < predictors.size(); ++j) {
      if (predictors[j].name != features.columns[j].name || !predictors[j].levels.empty())
        refuse(path, "is an array, which has no column {}: the model was fitted to a text table",
               shown(predictors[j].name));
    }
  }
  return encode_cases_for(features, models, options.missing, targets, options.targets == Targets::required, reading);
}

}  // namespace incerta::io
