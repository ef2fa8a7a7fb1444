#include <filesystem>

#include "host/cli/framework/interruption.hpp"
#include "host/cli/framework/run.hpp"
#include "incerta/io/problems.hpp"

namespace incerta::cli {
namespace {

struct CircuitFlags {
  std::string path;
  std::string fabric = "gates";
  std::optional<Index> cells;
  std::string from;
  std::string save;
  std::vector<std::string> stuck;
  bool first_found = false;
  CircuitOptions options;
};

CircuitOptions circuit_options(const CircuitFlags& flags, const TruthTable& table) {
  CircuitOptions options = flags.options;
  constexpr Index most_cells = 1024;
  if (flags.cells && (*flags.cells < 1 || *flags.cells > most_cells)) refuse_value("--cells", "must be from 1 to 1024");
  options.start = {chosen<Fabric>(flags.fabric, io::fabric_words), static_cast<int>(flags.cells.value_or(0))};
  if (!flags.from.empty()) io::read_configuration(flags.from, table, options);
  for (const std::string& word : flags.stuck) {
    const auto cell = io::parse_number<int>(std::string_view(word).substr(0, word.size() - 2));
    if (!cell || !(word.ends_with("=0") || word.ends_with("=1")))
      refuse_value(
          "--stuck",
          fmt::format("takes a cell and its value, such as 3=0, not {}; repeat the flag for several", io::shown(word)));
    options.stuck.push_back({*cell, word.ends_with('1')});
  }
  options.shrink = !flags.first_found;
  return options;
}

std::string table_text(const Gate& gate) {
  return fmt::format("{}{}{}{}", gate.table & 1, gate.table >> 1 & 1, gate.table >> 2 & 1, gate.table >> 3);
}

void show_circuit(Run& run, const CircuitResult& result, const io::NetlistText& text) {
  const std::vector<Gate>& gates = result.circuit.gates;
  run.summary = {
      {"correct", result.wrong_bits == 0}, {"wrong_bits", result.wrong_bits},     {"gates", Json::array()},
      {"outputs", result.circuit.outputs}, {"cells", result.configuration.cells}, {"cells_used", result.cells_used},
      {"evaluations", result.evaluations}};
  for (const Gate& gate : gates) run.summary["gates"].push_back({{"inputs", gate.inputs}, {"table", table_text(gate)}});
  if (result.wrong_at_start) {
    run.summary["wrong_at_start"] = *result.wrong_at_start;
    run.say("Bits of the table that were wrong at the start: {}", *result.wrong_at_start);
  }
  if (result.wrong_bits > 0) {
    run.notice(fmt::format("the table was NOT met, in {} of its bits. Try more --seconds or --cells, or --fabric pla",
                           result.wrong_bits));
  }
  run.say("The table is {}met, with {} gate{}", result.wrong_bits > 0 ? "NOT " : "", gates.size(),
          gates.size() == 1 ? "" : "s");
  constexpr std::size_t most_gates_shown = 40;
  if (gates.size() <= most_gates_shown) run.say("  {}", fmt::join(text.equations(), "\n  "));
  if (!result.cells_used.empty())
    run.say("Of its {} cells, it uses number {}", result.configuration.cells, fmt::join(result.cells_used, ", "));

  io::TableWriter* table = run.table();
  if (table == nullptr) return;
  const std::vector<std::string> equations = text.equations();
  table->start({io::text_column("equation", equations)}, std::ssize(equations));
  table->add(std::ssize(equations), [&](Index row, io::Cells& cells) { cells << equations[row]; });
}

Exit run_circuit(const CircuitFlags& flags, CommonFlags common) {
  const std::filesystem::path output = common.output;
  const std::string extension = io::lower_case(output.extension().string());
  OptionalOutput verilog(extension == ".v" || extension == ".sv" ? std::exchange(common.output, "") : "");
  OptionalOutput saved(flags.save);
  Run run(common);
  const io::PlaFile file = io::read_pla(flags.path, run.reading());
  CircuitOptions options = circuit_options(flags, file.table);
  const Interruption interruption;
  options.progress = run.progress("searching");
  run.enter(Phase::compute);
  const CircuitResult result = evolve_circuit(run.context(), file.table, options);

  run.enter(Phase::write);
  const io::NetlistText text(file, result.circuit);
  show_circuit(run, result, text);
  verilog.save([&] {
    const std::string warning = fmt::format("// This does NOT meet its table: {} bits are wrong.\n", result.wrong_bits);
    return (result.wrong_bits > 0 ? warning : "") + text.verilog(output.stem().string());
  });
  saved.save([&] { return io::configuration_text(file.table, result.configuration, options.stuck); });
  run.finish();
  return result.wrong_bits == 0 ? Exit::success : Exit::not_converged;
}

}  // namespace

Command circuit_command() {
  const auto flags = std::make_shared<CircuitFlags>();
  return {.name = "circuit",
          .help = "Evolve or repair a circuit for a truth table; -o FILE.v writes Verilog",
          .writes = Writes::table,
          .flags = {{"TABLE", InputPath{&flags->path}, "A truth table in Berkeley's PLA format"},
                    {"--from", InputPath{&flags->from}, "Go on from a saved configuration"},
                    {"--stuck", RepeatedWord{&flags->stuck}, "A cell and the value that it is stuck at, such as 3=0"},
                    {"--save", OutputPath{&flags->save}, "Write the configuration, with its stuck cells"},
                    {.name = "--fabric",
                     .value = Choice{&flags->fabric, io::fabric_words},
                     .help = "Two-input gates (default), or AND and OR planes",
                     .excludes = "--from"},
                    {.name = "--cells",
                     .value = &flags->cells,
                     .help = "The gates or product terms that the fabric has",
                     .excludes = "--from"},
                    {"--no-shrink", &flags->first_found, "Stop at the first circuit that meets the table"},
                    {"--seconds", &flags->options.seconds, "Stop after this long"},
                    {"--evaluations", &flags->options.evaluations, "Stop after this many"},
                    {"--seed", &flags->options.seed,
                     "Without --seconds, the same seed gives the same circuit (default 0)"}},
          .run = [flags](const CommonFlags& common) { return run_circuit(*flags, common); },
          .reads = Reads::whole_text};
}

}  // namespace incerta::cli
