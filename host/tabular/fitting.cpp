#include <algorithm>

#include "host/tabular/model_file.hpp"
#include "incerta/array.hpp"

namespace incerta::io {
namespace {

NetworkSpec spec_for_table(const EncodedTable& data, NetworkSpec spec) {
  spec.levels.clear();
  if (std::ranges::any_of(data.predictors, &Variable::is_embedded)) {
    for (const Variable& predictor : data.predictors) {
      spec.levels.push_back(predictor.is_embedded ? std::ssize(predictor.levels) : 0);
      spec.levels.insert(spec.levels.end(), predictor.inputs() - 1, 0);
    }
  }
  const Variable& target = data.target;
  spec.classes = std::ssize(target.levels);
  if (spec.classes > 0) {
    spec.likelihood = Likelihood::classes;
  } else if (spec.likelihood == Likelihood::classes) {
    refuse_option("likelihood", "is for classes, but {} was read as numbers", shown(target.name));
  }
  return spec;
}

FitOptions with_implied_method(FitOptions options) {
  if (options.method == Method::automatic && (options.warmup || options.max_depth)) options.method = Method::nuts;
  return options;
}

StoredModel to_stored_model(FitResult fit, const EncodedTable& data) {
  StoredModel model;
  static_cast<FitResult&>(model) = std::move(fit);
  model.predictors = data.predictors;
  model.target = data.target;
  model.rows_digest = digest_of_rows(data.predictors, data.inputs, data.targets);
  return model;
}

}  // namespace

EncodeOptions NetworkRequest::encoding(EncodeOptions options) const {
  if (options.task == Task::automatic && (noise || components)) options.task = Task::regression;
  options.expects_classes = label_noise > 0;
  options.embeds_categories = embeddings != Embeddings::none && (!hidden || !hidden->empty());
  return options;
}

NetworkSpec NetworkRequest::spec_for(const Variable& target) const {
  constexpr Index usual_knots = 32;
  NetworkSpec spec{.label_noise = label_noise, .prior = prior, .prior_sd = prior_sd, .standardize = standardize};
  spec.hidden = hidden.value_or(spec.hidden);
  spec.activation = activation.value_or(spec.activation);
  spec.components = components.value_or(spec.components);
  if (!target.levels.empty() && (noise || components)) refuse_usage("[[noise]] and [[components]] are for regression");
  const Likelihood usual = components            ? Likelihood::mixture_density
                           : spec.hidden.empty() ? Likelihood::constant_noise
                                                 : Likelihood::varying_noise;
  spec.likelihood = noise.value_or(usual);
  if (components && spec.likelihood != usual) refuse_usage("[[components]] is for [[noise=mixture]]");
  if (embeddings == Embeddings::all) spec.embedding_knots = usual_knots;
  // A stated prior or a stated net is for plain inputs and the usual noise, unless the request says otherwise.
  if (!hidden && standardize && !prior_sd && prior == Prior::gaussian) {
    spec.choose = {.hidden = true,
                   .activation = !activation,
                   .likelihood = !noise && !components,
                   .inputs = embeddings == Embeddings::automatic};
  }
  return spec;
}

StoredModel fit_model(Context& ctx, const EncodedTable& data, const NetworkSpec& spec, const FitOptions& options) {
  const NetworkSpec suited = spec_for_table(data, spec);
  return to_stored_model(fit_network(ctx, *OnDevice<2>(ctx, data.inputs_view()), *on_device(ctx, data.targets), suited,
                                     with_implied_method(options)),
                         data);
}

Job fitting_job(const EncodedTable& data, const NetworkSpec& spec, const FitOptions& options) {
  return incerta::fitting_job(spec, with_implied_method(options), data.size(), data.inputs_view().shape[1]);
}

TunedModel tune_model(Context& ctx, const EncodedTable& data, const TuneOptions& options) {
  TunedModel tuned;
  tuned.search = tune_network(ctx, *OnDevice<2>(ctx, data.inputs_view()), *on_device(ctx, data.targets),
                              spec_for_table(data, {}), options);
  tuned.model = to_stored_model(std::move(tuned.search.fit), data);
  return tuned;
}

SubsetPosterior average_subsets(Context& ctx, const EncodedTable& design, const SubsetOptions& options) {
  if (!design.target.levels.empty()) refuse(design.path, "subsets explain a number, but its target holds classes");
  try {
    return incerta::average_subsets(ctx, *OnDevice<2>(ctx, design.inputs_view()), *on_device(ctx, design.targets),
                                    options);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_data) throw;
    if (error.place().empty() || error.place()[0].axis != "column") throw error.in_file(design.path);
    const std::vector<std::string> names = input_names(design.predictors);
    std::vector<std::string> involved;
    for (const Coordinate& place : error.place()) involved.push_back(shown(names.at(place.index)));
    const std::string others =
        fmt::format(" is a combination of {}", fmt::join(involved.begin() + 1, involved.end(), ", "));
    refuse(design.path, "{}: {}{}; leave it out with [[ignore]]", error.cause(), involved[0],
           involved.size() > 1 ? others : "");
  }
}

}  // namespace incerta::io
