#include "host/tabular/model_file.hpp"

#include <xxhash.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "host/io/file/byte_stream.hpp"
#include "host/tabular/target_statistics.hpp"

namespace incerta::io {
namespace {

using Json = nlohmann::ordered_json;

// Version 2 added embeddings, target statistics and whitening, under keys that a model without them lacks.
constexpr std::uint64_t model_version = 2;
constexpr std::string_view model_magic = "\x89INCM\r\n\n";

struct ModelHeader {
  char magic[8];
  std::uint64_t version;
  std::uint64_t checksum;
};

template <class Number>
Json bytes_of(const std::vector<Number>& values) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(values.data());
  return Json::binary({bytes, bytes + values.size() * sizeof(Number)});
}
template <class Number>
std::vector<Number> numbers_from(const Json& json) {
  const auto& bytes = json.get_binary();
  std::vector<Number> values(bytes.size() / sizeof(Number));
  std::copy_n(bytes.data(), values.size() * sizeof(Number), reinterpret_cast<std::uint8_t*>(values.data()));
  return values;
}

Json json_of(const TargetStatistics& statistics) {
  return {
      {"partner", statistics.partner},     {"keys", bytes_of(statistics.keys)}, {"counts", bytes_of(statistics.counts)},
      {"sums", bytes_of(statistics.sums)}, {"least", statistics.least},         {"greatest", statistics.greatest}};
}
TargetStatistics statistics_from(const Json& json) {
  return {.partner = json.at("partner"),
          .keys = numbers_from<std::uint64_t>(json.at("keys")),
          .counts = numbers_from<float>(json.at("counts")),
          .sums = numbers_from<float>(json.at("sums")),
          .least = json.at("least"),
          .greatest = json.at("greatest")};
}

Json json_of(const Variable& variable) {
  Json json{{"name", variable.name}, {"levels", variable.levels},         {"has_others", variable.has_others},
            {"fill", variable.fill}, {"marks_gaps", variable.marks_gaps}, {"decimal_comma", variable.decimal_comma}};
  if (variable.others) json["others"] = *variable.others;
  if (variable.is_embedded) json["embedded"] = true;
  for (const TargetStatistics& one : variable.statistics) json["statistics"].push_back(json_of(one));
  return json;
}
Variable variable_from(const Json& json) {
  Variable variable{.name = json.at("name"),
                    .levels = json.at("levels"),
                    .has_others = json.at("has_others"),
                    .fill = json.at("fill"),
                    .marks_gaps = json.at("marks_gaps"),
                    .decimal_comma = json.at("decimal_comma"),
                    .is_embedded = json.value("embedded", false)};
  if (json.contains("others")) variable.others = json.at("others").get<std::vector<std::uint64_t>>();
  if (json.contains("statistics")) {
    for (const Json& one : json.at("statistics")) variable.statistics.push_back(statistics_from(one));
  }
  return variable;
}

// A stored model may hold a table's words in that table's own encoding.
void transcode_words(StoredModel& model, const std::string& encoding) {
  const auto transcode = [&](std::string& word) {
    if (!encoding.empty() && find_non_text(word) != std::string::npos) word = Transcoder(encoding)(word);
  };
  const auto transcode_all = [&](Variable& variable) {
    transcode(variable.name);
    std::ranges::for_each(variable.levels, transcode);
  };
  transcode_all(model.target);
  std::ranges::for_each(model.predictors, transcode_all);
}

Json json_of(const ColumnScale& scale) {
  return {{"centre", scale.centre}, {"scale", scale.scale}, {"least", scale.least}, {"greatest", scale.greatest}};
}
ColumnScale scale_from(const Json& json) {
  return {.centre = json.at("centre"),
          .scale = json.at("scale"),
          .least = json.at("least"),
          .greatest = json.at("greatest")};
}

template <class Enumeration>
Enumeration word_from(const Json& json, const Words& words) {
  const auto found = std::find(words.begin(), words.end(), json.get<std::string>());
  if (found == words.end()) throw std::runtime_error("it holds an unknown word");
  return static_cast<Enumeration>(found - words.begin());
}

// Stores only the part of a spec that the net itself does not give.
Json json_of(const NetworkSpec& spec) {
  return {{"horseshoe", spec.prior == Prior::horseshoe},
          {"sd", spec.prior_sd.value_or(0)},
          {"standardize", spec.standardize},
          {"label_noise", spec.label_noise},
          {"label_noise_strength", spec.label_noise_strength},
          {"levels", spec.levels},
          {"embedding_knots", spec.embedding_knots},
          {"embedding_size", spec.embedding_size},
          {"whiten", spec.whiten}};
}
NetworkSpec spec_from(const Json& json, const NetworkPosterior& posterior) {
  const std::vector<Index>& widths = posterior.network.widths;
  const double sd = json.at("sd");
  constexpr Index outputs_per_component = 3;
  return {.hidden = {widths.begin() + 1, widths.end() - 1},
          .activation = posterior.network.activation,
          .likelihood = posterior.likelihood,
          .components = posterior.likelihood == Likelihood::mixture_density ? widths.back() / outputs_per_component : 1,
          .classes = posterior.likelihood == Likelihood::classes ? widths.back() : 0,
          .label_noise = json.at("label_noise"),
          .label_noise_strength = json.at("label_noise_strength"),
          .prior = json.at("horseshoe").get<bool>() ? Prior::horseshoe : Prior::gaussian,
          .prior_sd = sd > 0 ? std::optional(sd) : std::nullopt,
          .standardize = json.at("standardize"),
          .levels = json.value("levels", std::vector<Index>{}),
          .embedding_knots = json.value("embedding_knots", Index{0}),
          .embedding_size = json.value("embedding_size", NetworkSpec{}.embedding_size),
          .whiten = json.value("whiten", false)};
}

Json json_of(const InputEmbedding& embedding) {
  return {{"input", embedding.input},
          {"size", embedding.size},
          {"is_category", embedding.is_category},
          {"rows", embedding.rows}};
}
InputEmbedding embedding_from(const Json& json) {
  return {.input = json.at("input"),
          .size = json.at("size"),
          .is_category = json.at("is_category"),
          .rows = json.at("rows")};
}

// The caller adds the inputs' scales and embeddings.
NetworkPosterior posterior_from(const Json& json) {
  return {.network = {.widths = json.at("widths"),
                      .activation = word_from<Activation>(json.at("activation"), activation_words)},
          .likelihood = word_from<Likelihood>(json.at("likelihood"), likelihood_words),
          .inputs = {},
          .target = scale_from(json.at("target_scale")),
          .weights = numbers_from<float>(json.at("weights")),
          .label_noise = numbers_from<float>(json.at("label_noise")),
          .chains = json.at("chains"),
          .bandwidth = json.value("bandwidth", 0.0)};
}

bool is_whole(const StoredModel& model) {
  const NetworkPosterior& posterior = model.posterior;
  const std::vector<Index>& widths = posterior.network.widths;
  if (!are_statistics_whole(model.predictors)) return false;
  Index inputs = std::ssize(input_names(model.predictors));
  for (const InputEmbedding& embedding : posterior.embeddings)
    inputs += std::clamp<Index>(embedding.size, 0, INT32_MAX);
  return !posterior.weights.empty() && posterior.draws() > 0 && inputs == widths.front() &&
         std::ssize(model.target.levels) == (posterior.likelihood == Likelihood::classes ? widths.back() : 0);
}

StoredModel model_from(const Json& json) {
  const Json& fit = json.at("fit");
  StoredModel model;
  static_cast<FitResult&>(model) = {.posterior = posterior_from(json),
                                    .method = word_from<Method>(json.at("method"), method_words),
                                    .converged = json.at("converged"),
                                    .r_hat = fit.at("r_hat"),
                                    .bulk_ess = fit.at("bulk_ess"),
                                    .tail_ess = fit.at("tail_ess"),
                                    .divergences = fit.at("divergences"),
                                    .late_gain = fit.at("late_gain"),
                                    .gradients = fit.at("gradients")};
  model.target = variable_from(json.at("target"));
  model.rows_digest = fit.at("rows_digest");
  for (const Json& predictor : json.at("predictors")) model.predictors.push_back(variable_from(predictor));
  for (const Json& scale : json.at("input_scales")) model.posterior.inputs.push_back(scale_from(scale));
  if (json.contains("embeddings")) {
    for (const Json& embedding : json.at("embeddings")) model.posterior.embeddings.push_back(embedding_from(embedding));
    model.posterior.embedding_tables = numbers_from<float>(json.at("embedding_tables"));
  }
  if (!is_whole(model)) throw std::runtime_error("its columns do not fit its net");
  model.spec = spec_from(json.at("prior"), model.posterior);
  return model;
}

// The CBOR parser recurses without limit, into containers and into strings of unstated length, which no model has.
void require_shallow_cbor(std::string_view body) {
  constexpr std::size_t deepest = 16;
  enum Major { bytes = 2, text, array, map };
  // An item's first byte has its major type and a count. Counts from 24 to 27 say that 1, 2, 4 or 8 bytes hold it.
  constexpr int count_bits = 5;
  constexpr std::uint64_t one_byte_follows = 24;
  constexpr std::uint64_t eight_bytes_follow = 27;
  std::vector<std::uint64_t> items_left;
  for (std::size_t at = 0; at < body.size();) {
    const auto head = static_cast<std::uint8_t>(body[at++]);
    const int major = head >> count_bits;
    std::uint64_t count = head & ((1 << count_bits) - 1);
    if (count > eight_bytes_follow) throw std::runtime_error("it holds an item of no stated length");
    if (items_left.size() > deepest) throw std::runtime_error("it is nested too deeply");
    if (count >= one_byte_follows) {
      const std::string_view digits = body.substr(at, std::size_t{1} << (count - one_byte_follows));
      at += digits.size();
      count = 0;
      for (const char digit : digits) count = count << 8 | static_cast<std::uint8_t>(digit);
    }
    count = std::min<std::uint64_t>(count, body.size());
    if (!items_left.empty()) --items_left.back();
    if (major == bytes || major == text) at += count;
    if (major == array || major == map) items_left.push_back(major == map ? 2 * count : count);
    while (!items_left.empty() && items_left.back() == 0) items_left.pop_back();
  }
}

}  // namespace

std::uint64_t digest_of_rows(const std::vector<Variable>& predictors, const std::vector<double>& inputs,
                             const std::vector<double>& targets) {
  std::uint64_t sum = 0;
  std::vector<double> row;
  auto next = inputs.begin();
  for (const double target : targets) {
    row.clear();
    // Target statistics are left out, since a training row's differ from what the same row gives later.
    for (const Variable& predictor : predictors) {
      row.insert(row.end(), next, next + predictor.plain_inputs());
      next += predictor.inputs();
    }
    sum += XXH3_64bits_withSeed(row.data(), row.size() * sizeof(double), std::bit_cast<std::uint64_t>(target));
  }
  return sum;
}

bool is_model_file(const std::string& path) {
  std::string start(model_magic.size(), ' ');
  ByteStream(path).read(start);
  return start == model_magic;
}

StoredModel load_model(const std::string& path, const std::string& encoding) {
  ByteStream stream(path);
  std::string bytes;
  std::vector<char> block(std::size_t{1} << 20);
  while (const std::size_t count = stream.read(block)) {
    bytes.append(block.data(), count);
    if (!bytes.starts_with(model_magic)) break;
  }
  StoredModel model = model_from_bytes(bytes, path);
  transcode_words(model, encoding);
  return model;
}

StoredModel model_from_bytes(std::string_view bytes, const std::string& name) {
  ModelHeader header{};
  if (bytes.size() < sizeof header || !bytes.starts_with(model_magic))
    refuse(name, "is not a model that `incerta fit` wrote");
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version == 0 || header.version > model_version) {
    refuse(name, "is of version {}, but this incerta reads up to version {}: it is newer, or damaged", header.version,
           model_version);
  }
  const std::string_view body = bytes.substr(sizeof header);
  if (XXH3_64bits(body.data(), body.size()) != header.checksum)
    refuse(name, "is truncated or damaged: its checksum is wrong");
  try {
    require_shallow_cbor(body);
    return model_from(Json::from_cbor(body));
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const std::exception& error) {
    refuse(name, "is damaged: {}", error.what());
  }
}

// CBOR, unlike JSON text, holds the weights as they are.
std::string bytes_of_model(const StoredModel& model) {
  if (!is_whole(model)) refuse_option("model", "has no draws, or its columns do not fit its net");
  const NetworkPosterior& posterior = model.posterior;
  Json json{{"method", method_words[static_cast<int>(model.method)]},
            {"converged", model.converged},
            {"likelihood", likelihood_words[static_cast<int>(posterior.likelihood)]},
            {"activation", activation_words[static_cast<int>(posterior.network.activation)]},
            {"widths", posterior.network.widths},
            {"chains", posterior.chains},
            {"target", json_of(model.target)},
            {"target_scale", json_of(posterior.target)},
            {"prior", json_of(model.spec)},
            {"fit",
             {{"r_hat", model.r_hat},
              {"bulk_ess", model.bulk_ess},
              {"tail_ess", model.tail_ess},
              {"divergences", model.divergences},
              {"late_gain", model.late_gain},
              {"gradients", model.gradients},
              {"rows_digest", model.rows_digest}}}};
  for (const Variable& predictor : model.predictors) json["predictors"].push_back(json_of(predictor));
  for (const ColumnScale& scale : posterior.inputs) json["input_scales"].push_back(json_of(scale));
  for (const InputEmbedding& embedding : posterior.embeddings) json["embeddings"].push_back(json_of(embedding));
  if (!posterior.embeddings.empty()) json["embedding_tables"] = bytes_of(posterior.embedding_tables);
  json["bandwidth"] = posterior.bandwidth;
  json["label_noise"] = bytes_of(posterior.label_noise);
  json["weights"] = bytes_of(posterior.weights);

  std::string body;
  Json::to_cbor(json, body);
  ModelHeader header{{}, model_version, XXH3_64bits(body.data(), body.size())};
  model_magic.copy(header.magic, model_magic.size());
  return body.insert(0, reinterpret_cast<const char*>(&header), sizeof header);
}

void save_model(const StoredModel& model, OutputFile& file) { file.write(bytes_of_model(model)); }

void save_model(const StoredModel& model, const std::string& path) {
  OutputFile file(path);
  save_model(model, file);
  file.commit();
}

}  // namespace incerta::io
