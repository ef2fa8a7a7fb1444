#include <algorithm>
#include <memory>

#include "host/cli/models/standings.hpp"
#include "host/cli/uncertainty/draw_files.hpp"

namespace incerta::cli {
namespace {

struct CompareFlags {
  std::vector<std::string> paths;
  std::string data;
  bool held_out = false;
  WeightingFlags weighting;
  std::string log_evidence;
  GapFlags missing;
};

struct Likelihoods : io::NpyFile {
  /// How the draws divide into chains. Those of a plain list, or of one chain, are its quarters.
  Index chains = 4;
  bool interleaved = false;

  explicit Likelihoods(const std::string& path) : NpyFile(path) {
    if (shape().size() != 3) return;
    if (shape()[0] > 1) chains = shape()[0];
    interleaved = shape()[0] > 1 && fortran_order();
    join_first_axes();
  }
};

std::vector<Likelihoods> open_likelihoods(const std::vector<std::string>& paths) {
  std::vector<Likelihoods> files;
  for (const std::string& path : paths) {
    if (io::is_model_file(path)) throw UsageError("to compare fitted models, give their table with --data");
    const Likelihoods& file = files.emplace_back(path);
    file.require_reals(2, "[draws, observations]; or 3, with chains first");
    if (file.shape()[0] == 0 || file.shape()[1] == 0) io::refuse(path, "has no draws or no observations");
    if (file.shape()[1] != files[0].shape()[1]) {
      io::refuse(path, "has {} observations, but {} has {}: models must be scored on the same ones", file.shape()[1],
                 paths[0], files[0].shape()[1]);
    }
  }
  return files;
}

Comparison compare_arrays(Run& run, const CompareFlags& flags) {
  Context& ctx = run.context();
  std::vector<Standing> standings;
  std::vector<std::byte> buffer;
  for (const Likelihoods& file : open_likelihoods(flags.paths)) {
    Standing& standing = standings.emplace_back(Standing{flags.held_out});
    standing.draws = {.chains = file.chains, .interleaved = file.interleaved};
    const Index draws = file.shape()[0];
    for_each_run(run, file.shape()[1], std::max<Index>(1, (Index{1} << 22) / draws), [&](Range points) {
      run.enter(Phase::read);
      const OnDevice tile(ctx, as_matrix(file.read({0, draws}, points, buffer, run.threads())));
      run.enter(Phase::compute);
      try {
        standing.add(ctx, *tile);
      } catch (const Error& error) {
        io::refuse(file.path(), "{}", error.shifted("point", points.first).what());
      }
    });
  }
  Comparison result = compare_standings(run, std::move(standings), flags.paths, {}, flags.weighting);
  for (std::size_t model = 0; model < flags.paths.size(); ++model) {
    const Standing& standing = result.standings[model];
    if (standing.has_mixed() && standing.stuck_points == 0) continue;
    result.is_reliable = result.is_reliable && standing.has_mixed();
    result.set.add_caution(
        model,
        fmt::format("its chains have not mixed: R-hat is above {:.3g} at {} of the points, and above {:.3g} at {}",
                    1 + standing.r_hat_margin, standing.unmixed_points, 1 + 4 * standing.r_hat_margin,
                    standing.stuck_points));
  }
  return result;
}

Comparison compare_fits(Run& run, const CompareFlags& flags, bool by_evidence) {
  const Models models = read_models(run, flags.paths);
  const Cases cases =
      read_cases(run, open_cases(run, flags.data, models), models, flags.missing.value(), Targets::required);
  require_fair_trial(models, flags.paths, cases, flags.data, flags.held_out);
  std::vector<Standing> standings(models.size(), {flags.held_out});
  for (std::size_t i = 0; i < models.size(); ++i)
    standings[i].add(run, models[i].posterior, cases.inputs_of(i), cases.targets);
  Comparison result = compare_standings(run, std::move(standings), flags.paths, cases.rows, flags.weighting);
  caution_unconverged(models, result.set);
  // On held-out rows, the draws are scored as the predictor that they are.
  result.is_reliable = flags.held_out || std::ranges::all_of(models, &FitResult::converged);
  if (by_evidence) weigh_fits_by_evidence(run, models, cases, flags.weighting.seed, result);
  return result;
}

std::vector<double> given_evidence(const CompareFlags& flags) {
  std::vector<double> logs;
  for (const std::string& word : split_at_commas({flags.log_evidence})) {
    const std::optional<double> value = io::parse_real(word);
    if (!value) io::refuse("--log-evidence", "{} is not a number", io::shown(word));
    logs.push_back(*value);
  }
  if (!logs.empty() && logs.size() != flags.paths.size())
    io::refuse("--log-evidence", "has {} numbers, but there are {} models", logs.size(), flags.paths.size());
  return logs;
}

void show_comparison(Run& run, const Comparison& result) {
  const WeighedModels& set = result.set;
  run.say("{} models, judged on {} {} observations, on {}", set.names.size(), result.standings[0].sums.points,
          result.standings[0].held_out ? "held-out" : "left-out", run.context().description());
  const auto heading = [](const std::string& key) {
    return key.starts_with("se_") ? "se" : key.starts_with("elpd_d") ? "vs best" : key;
  };
  const auto width = [&](const std::string& key) {
    return std::max<std::size_t>(key.starts_with("se_") ? 6 : 9, heading(key).size()) + 1;
  };
  std::string line;
  for (const auto& [key, values] : result.figures) line += fmt::format(" {:>{}}", heading(key), width(key));
  run.say("{}  model", line);
  for (std::size_t model = 0; model < set.names.size(); ++model) {
    line.clear();
    for (const auto& [key, values] : result.figures) line += fmt::format(" {:>{}.2f}", values[model], width(key));
    run.say("{}  {}{}", line, io::printable(set.names[model]), set.cautions[model].empty() ? "" : " (see caution)");
  }
  result.summarize(run);

  io::TableWriter* table = run.table();
  if (table == nullptr) return;
  std::vector<io::Column> columns{
      io::text_column("model", set.names), {"weight"}, io::text_column("weighting", weighting_words)};
  for (const auto& [key, values] : result.figures) columns.push_back({key});
  columns.push_back(io::text_column("caution", set.cautions));
  table->start(columns, std::ssize(set.names));
  table->add(std::ssize(set.names), [&](Index model, io::Cells& cells) {
    cells << set.names[model] << set.weights[model] << set.weighting_word();
    for (const auto& [key, values] : result.figures) cells << values[model];
    cells << set.cautions[model];
  });
}

Exit run_compare(const CompareFlags& flags, const CommonFlags& common) {
  const std::vector<double> evidence = given_evidence(flags);
  const bool estimated = flags.weighting.value() == Weighting::bma && evidence.empty();
  if (estimated && (flags.data.empty() || flags.held_out))
    throw UsageError("--weighting bma needs --log-evidence, or fitted models with the table that they were fitted to");
  Run run(common);
  run.summary = nlohmann::json::object();
  Comparison result = flags.data.empty() ? compare_arrays(run, flags) : compare_fits(run, flags, estimated);
  if (!evidence.empty()) {
    result.figures.emplace_back("log_evidence", evidence);
    if (flags.weighting.word.empty() || flags.weighting.value() == Weighting::bma)
      result.set.reweigh(weigh_by_evidence(flags.paths, evidence));
  }
  // A heavy tail makes a model's score too high, which matters only if it has weight.
  for (std::size_t model = 0; model < flags.paths.size() && result.set.weighting != Weighting::bma; ++model) {
    if (result.set.weights[model] > 0.05 && result.standings[model].has_heavy_tails()) result.is_reliable = false;
  }
  run.enter(Phase::write);
  show_comparison(run, result);
  run.summary["reliable"] = result.is_reliable;
  if (!result.is_reliable) run.notice("the weights are not reliable; each model's caution says why");
  run.finish();
  return result.is_reliable ? Exit::success : Exit::not_converged;
}

}  // namespace

Command compare_command() {
  const auto flags = std::make_shared<CompareFlags>();
  const std::vector<Flag> own{
      {"MODELS", InputPaths{&flags->paths},
       "For each, .npy of log likelihoods [draws, observations]; or a file from `fit`"},
      {"--data", InputPath{&flags->data}, "For files from `fit`: the table that they were fitted to"},
      {"--held-out", &flags->held_out, "The observations took no part in the fits, so none need be left out"},
      {"--log-evidence", &flags->log_evidence, "Log marginal likelihoods between commas, to weigh the models by bma"},
      flags->missing.flag()};
  return {"compare", "Score models by cross-validation, and weigh them", Writes::table,
          joined({own, flags->weighting.table()}),
          [flags](const CommonFlags& common) { return run_compare(*flags, common); }};
}

}  // namespace incerta::cli
