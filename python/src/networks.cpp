#include "python/src/shared.hpp"

namespace incerta::python {

INCERTA_WORDS(Activation, relu, tanh);
INCERTA_WORDS(Prior, gaussian, horseshoe);
INCERTA_WORDS(Method, automatic, nuts, variational, dropout, ensemble, exact, laplace);
INCERTA_WORDS(io::Embeddings, automatic, all, none);
INCERTA_WORDS(io::Missing, refuse, drop, impute);
INCERTA_WORDS(io::Task, automatic, regression, classification);
template <>
inline constexpr auto members<Likelihood> = std::tuple(std::pair("varying", Likelihood::varying_noise),
                                                       std::pair("constant", Likelihood::constant_noise),
                                                       std::pair("mixture", Likelihood::mixture_density));
INCERTA_FIELDS(Network, widths, activation);
INCERTA_FIELDS(PredictOptions, progress);
INCERTA_FIELDS(LinearHead, weights, biases);
INCERTA_FIELDS(LastLayerOptions, prior_precision, draws, seed, progress);
INCERTA_FIELDS(io::FrameColumn, name, values, levels);
INCERTA_FIELDS(io::Frame, columns, name);
INCERTA_FIELDS(io::EncodeOptions, missing, task);
INCERTA_FIELDS(io::NetworkRequest, hidden, activation, embeddings, noise, components, label_noise, prior, prior_sd,
               standardize);
INCERTA_FIELDS(FitOptions, method, chains, draws, warmup, max_depth, target_acceptance, steps, dropout_rate, seed,
               progress, seconds);
INCERTA_FIELDS(TuneOptions, candidates, prefer_small, max_steps, seconds, seed, progress);
INCERTA_FIELDS(io::Variable, name, levels, marks_gaps);
INCERTA_FIELDS(PosteriorOutputs, total, aleatoric, epistemic, mean, outside, draw_means, draw_variances,
               log_likelihood);
INCERTA_FIELDS(io::ReportOptions, weighting, draws, warmup, max_depth, seed, progress);

namespace {

io::StoredModel fit_frame(Context& ctx, const io::Frame& features, const io::FrameColumn& target,
                          const io::EncodeOptions& encoding, const io::NetworkRequest& request,
                          const FitOptions& options, const io::ReadOptions& reading) {
  const io::EncodedTable data = io::encode_training_set(features, target, request.encoding(encoding), reading);
  return io::fit_model(ctx, data, request.spec_for(data.target), options);
}

io::StoredModel tune_frame(Context& ctx, const io::Frame& features, const io::FrameColumn& target,
                           const io::EncodeOptions& encoding, const TuneOptions& options,
                           const io::ReadOptions& reading) {
  return io::tune_model(ctx, io::encode_training_set(features, target, encoding, reading), options).model;
}

auto describe_model(Context& /*ctx*/, Held<const io::StoredModel> model) {
  return std::tuple(model->predictors, model->target, model->posterior.draws(), model->method, model->converged,
                    model->r_hat, model->bulk_ess, model->divergences);
}

auto encode_frame(Context& /*ctx*/, const io::Frame& features, Held<const io::StoredModel> model, io::Missing missing) {
  io::TableCases cases = io::encode_cases(features, *model, missing);
  return std::tuple(std::move(cases.inputs[0]), std::vector<std::uint8_t>(cases.novel.begin(), cases.novel.end()));
}

auto report_on(Context& ctx, io::ReportInput input, const std::optional<io::Frame>& at, io::Missing missing,
               const io::ReportOptions& options) {
  if (at) input.points = io::encode_cases(*at, input.models[0], missing);
  const io::Report report = io::make_report(ctx, input, options);
  return std::tuple(io::report_html(report), ModelSet(report.comparison.set), report.converged());
}

auto report_on_frame(Context& ctx, const io::Frame& features, const io::FrameColumn& target,
                     const io::EncodeOptions& encoding, const std::optional<io::Frame>& at,
                     const io::ReportOptions& options, const io::ReadOptions& reading) {
  return report_on(ctx, io::report_input(io::encode_training_set(features, target, encoding, reading)), at,
                   encoding.missing, options);
}

auto report_on_file(Context& ctx, const std::string& path, const std::string& target, const io::EncodeOptions& encoding,
                    const std::optional<io::Frame>& at, const io::ReportOptions& options,
                    const io::ReadOptions& reading) {
  return report_on(ctx, io::read_report_input(path, {.target = target, .encoding = encoding}, reading), at,
                   encoding.missing, options);
}

void define_fitting(nb::module_& module) {
  define(module, "fit_frame", fit_frame);
  define(module, "tune_frame", tune_frame);
  define(module, "describe_model", describe_model);
  define(module, "encode_frame", encode_frame, {"", "", "missing"});
  define(module, "report_on_frame", report_on_frame);
  define(module, "report_on_file", report_on_file, {"path", "y"});
  define(
      module, "load_model", +[](Context& /*ctx*/, const std::string& path) { return io::load_model(path); });
  define(
      module, "save_model", +[](Context& /*ctx*/, Held<const io::StoredModel> model, const std::string& path) {
        io::save_model(*model, path);
      });
  define(
      module, "model_from_bytes",
      +[](Context& /*ctx*/, const std::string& bytes) { return io::model_from_bytes(bytes); });
  define(
      module, "bytes_of_model",
      +[](Context& /*ctx*/, Held<const io::StoredModel> model) { return Bytes{io::bytes_of_model(*model)}; });
  define(
      module, "posterior_predictor",
      +[](Context& ctx, Held<const io::StoredModel> model) { return PosteriorPredictor(ctx, model->posterior); });
  define(
      module, "predict_posterior",
      +[](Context& ctx, Held<const PosteriorPredictor> predictor, const Input<2>& inputs,
          const PosteriorOutputs& outputs,
          const Input<1>& targets) { predictor->predict(ctx, inputs, outputs, targets); });
}

void define_serving(nb::module_& module) {
  using Inputs = View<const float, 2>;
  define(
      module, "predictor", +[](Context& ctx, Network network, const Inputs& weights) {
        return Predictor(ctx, std::move(network), weights);
      });
  define(
      module, "evaluate_net",
      +[](Context& ctx, Held<const Predictor> net, const Inputs& inputs, const View<float, 3>& values) {
        net->evaluate(ctx, inputs, values);
      });
  define(
      module, "predict_variance",
      +[](Context& ctx, Held<const Predictor> net, const Inputs& inputs, const VarianceOutputs& outputs,
          const PredictOptions& options) {
        require_finished(net->predict_variance(ctx, inputs, outputs, options) == inputs.shape[0]);
      });
  define(module, "predict_entropy",
         +[](Context& ctx, Held<const Predictor> net, const Inputs& inputs, Scores scores,
             const EntropyOutputs& outputs, const PredictOptions& options) {
           require_finished(net->predict_entropy(ctx, inputs, scores, outputs, options) == inputs.shape[0]);
         },
         {"", "", "scores"});
  define(module, "last_layer_classifier",
         +[](Context& ctx, const Input<2>& features, const LinearHead& head, Scores scores,
             const LastLayerOptions& options) {
           LastLayerClassifier fit = fit_last_layer(ctx, features, head, scores, options);
           const Index draws = fit.predictor.weights().shape[0];
           return std::tuple(std::move(fit.predictor), draws, fit.prior_precision);
         },
         {"", "", "scores"});
  define(
      module, "last_layer_regressor",
      +[](Context& ctx, const Input<2>& features, const LinearHead& head, const Input<2>& targets,
          const LastLayerOptions& options) {
        LastLayerRegressor fit(ctx, features, head, targets, options);
        const double precision = fit.prior_precision;
        return std::tuple(std::move(fit), precision);
      });
  define(
      module, "predict_last_layer",
      +[](Context& ctx, Held<const LastLayerRegressor> fit, const Input<2>& features, const VarianceOutputs& outputs) {
        fit->predict_variance(ctx, features, outputs);
      });
}

}  // namespace

void define_networks(nb::module_& module) {
  define_fitting(module);
  define_serving(module);
}

}  // namespace incerta::python
