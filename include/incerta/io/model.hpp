#pragma once

// Nets that were fitted to tables: fitting, saving, loading and predicting. Calls that take a context block.
//
//   const auto model = incerta::io::load_model("houses.model");
//   const incerta::SetPrediction prediction = incerta::io::predict(ctx, model, "new.csv");

#include <cstdint>
#include <string>
#include <vector>

#include "incerta/backend_choice.hpp"
#include "incerta/io/encoding.hpp"
#include "incerta/output_file.hpp"
#include "incerta/subsets.hpp"
#include "incerta/tune.hpp"

namespace incerta::io {

/// The words for the values of an enumeration, in their order, as files and commands spell them.
using Words = std::vector<std::string>;
inline const Words activation_words{"relu", "tanh"};
inline const Words embedding_words{"auto", "all", "none"};
inline const Words prior_words{"gaussian", "horseshoe"};
inline const Words likelihood_words{"varying", "constant", "mixture", "classes"};
inline const Words method_words{"auto", "nuts", "variational", "dropout", "ensemble", "exact", "laplace"};
inline const Words weighting_words{"stacking", "pseudo-bma", "bootstrap", "bma", "equal", "given"};
inline const Words cause_words{"noise", "ignorance", "disagreement"};

template <class Enumeration>
const std::string& word_for(Enumeration value, const Words& words) {
  return words.at(static_cast<std::size_t>(value));
}

/// A fit, with how its table was encoded.
struct StoredModel : FitResult {
  std::vector<Variable> predictors;
  Variable target;
  /// A hash of the rows that the model was fitted to, whatever their order.
  std::uint64_t rows_digest = 0;
};

enum class Embeddings {
  /// Categories of over 64 levels are embedded, and numbers if that helps.
  automatic,
  all,
  none,
};

/// What a user has said about a net. The rest is chosen as `incerta fit` chooses it.
struct NetworkRequest {
  std::optional<std::vector<Index>> hidden{};
  std::optional<Activation> activation{};
  Embeddings embeddings = Embeddings::automatic;
  /// These two are for regression.
  std::optional<Likelihood> noise{};
  std::optional<Index> components{};
  /// These four are as in `NetworkSpec`.
  double label_noise = 0;
  Prior prior = Prior::gaussian;
  std::optional<double> prior_sd{};
  bool standardize = true;

  /// The options, with what such a net needs of its table.
  [[nodiscard]] EncodeOptions encoding(EncodeOptions options) const;
  [[nodiscard]] NetworkSpec spec_for(const Variable& target) const;
};

/// Fits a net to a table. A target of classes sets `Likelihood::classes`. Giving `warmup` or `max_depth` implies NUTS.
StoredModel fit_model(Context& ctx, const EncodedTable& data, const NetworkSpec& spec = {},
                      const FitOptions& options = {});
/// The size of `fit_model`, for `suited_backend`.
Job fitting_job(const EncodedTable& data, const NetworkSpec& spec = {}, const FitOptions& options = {});

struct TunedModel {
  /// `search.fit` has been moved to `model`.
  TuneResult search;
  StoredModel model;
};

TunedModel tune_model(Context& ctx, const EncodedTable& data, const TuneOptions& options = {});

/// `average_subsets` of a design matrix. A refusal names the columns at fault.
SubsetPosterior average_subsets(Context& ctx, const EncodedTable& design, const SubsetOptions& options = {});

/// Writes a model's file, whose layout is in docs/formats.md. Refuses a model without draws, as a stopped fit may be.
void save_model(const StoredModel& model, OutputFile& file);
void save_model(const StoredModel& model, const std::string& path);
/// Refuses a file that is damaged, or of a later version. `encoding` is that of any of its words that are not UTF-8.
StoredModel load_model(const std::string& path, const std::string& encoding = "");
bool is_model_file(const std::string& path);
/// What `save_model` writes and `load_model` reads, in memory. `name` is for a refusal.
std::string bytes_of_model(const StoredModel& model);
StoredModel model_from_bytes(std::string_view bytes, const std::string& name = "the model");

using Models = std::vector<StoredModel>;

/// Refuses models that do not predict the same thing.
Models load_models(const std::vector<std::string>& paths, const std::string& encoding = "");
Posteriors posteriors_of(const Models& models);
Posteriors posteriors_of(const Models&& models) = delete;

struct WeighedModels : ModelSet {
  /// For each model, why its weight or its draws may not be trusted, or nothing.
  std::vector<std::string> cautions;

  /// Replaces the weights, and keeps the cautions.
  void reweigh(ModelSet set) { ModelSet::operator=(std::move(set)); }
  void add_caution(std::size_t model, const std::string& caution);
  /// Cautions each model whose fit had not converged.
  void caution_unconverged(const Models& models);
};

/// Weighs models by a weight for each name, on any scale, or equally if there are none.
WeighedModels weigh_as_given(const std::vector<std::string>& names, const std::vector<double>& weights = {});
/// Reads the models' weights from a table with a column "weight", and perhaps "model", "weighting" and "caution".
WeighedModels read_model_weights(const std::string& path, const std::vector<std::string>& names,
                                 const ReadOptions& reading = {});

enum class Targets { ignored, where_known, required };

struct CaseOptions {
  Missing missing = Missing::refuse;
  Targets targets = Targets::where_known;
  /// Columns to copy as text, such as an id.
  std::vector<std::string> keep{};
  /// Where the features are an array, the path of an array of their targets.
  std::string target_array{};
};

/// A table's rows, encoded for each of some models.
/// Rows with a category, or a missing value, that training never saw are novel.
struct TableCases : Cases {
  struct KeptColumn {
    std::string name;
    std::vector<std::string> cells;
  };

  std::string path;
  std::vector<KeptColumn> kept;
  GapCounts gaps;
  /// The predictors that each table of `inputs` was encoded for.
  std::vector<std::vector<Variable>> encodings;

  /// [rows, the model's inputs]. Refuses a model that the cases were not read for.
  [[nodiscard]] View<const double, 2> inputs_for(const StoredModel& model) const;
};

/// Encodes a table for the models. It needs their columns, in any order.
TableCases read_cases(const std::string& path, const Models& models, const CaseOptions& options = {},
                      const ReadOptions& reading = {});

/// One model's prediction for each row of a table. With `Missing::drop`, use `read_cases` to learn which rows remain.
SetPrediction predict(Context& ctx, const StoredModel& model, const std::string& table, const CaseOptions& options = {},
                      const ReadOptions& reading = {});

/// Files for .npy arrays, each of which may be null. The caller commits them. All but `targets` are for a set of one.
struct DrawExports {
  /// Each draw's means [draws, rows] or probabilities [draws, rows, classes], and its noise variances [draws, rows].
  OutputFile* draws = nullptr;
  OutputFile* variances = nullptr;
  /// The log likelihoods [draws, rows] and the targets [rows]. Both need every row's target.
  OutputFile* log_likelihood = nullptr;
  OutputFile* targets = nullptr;
  /// The nets themselves, [draws, parameters].
  OutputFile* weights = nullptr;
};

/// Refuses cases that were not read for these models, in this order.
SetPrediction predict(Context& ctx, const Models& models, const ModelSet& set, const TableCases& cases,
                      const DrawExports& exports = {});
/// The size of `predict`, for `suited_backend`.
Job prediction_job(const Models& models, const Cases& cases);

struct ColumnImportance {
  std::string name;
  double share = 0;
};

/// Each predictor's share of the `permutation_importance` on these rows, the greatest first.
std::vector<ColumnImportance> column_importance(Context& ctx, const StoredModel& model, const EncodedTable& data);
/// Each predictor's share of the permutation importance in a set, with each model counting by its weight.
std::vector<ColumnImportance> column_importance(Context& ctx, const Models& models, const ModelSet& set,
                                                const TableCases& cases);

}  // namespace incerta::io
