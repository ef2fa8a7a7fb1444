#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <filesystem>

#include "host/cli/command.hpp"
#include "host/io/output_file.hpp"
#include "host/io/refuse.hpp"
#include "host/io/text_rows.hpp"
#include "incerta/context.hpp"

namespace incerta::cli {
namespace {

// CLI11's own conversion reads 010 as octal, and lets a number past its type's range wrap round.
template <class Number, class Target>
CLI::Option* add_number(CLI::App& app, const std::string& name, Target& target, const std::string& help) {
  const auto convert = [&target](const CLI::results_t& words) {
    const auto number = io::parse_number<Number>(words.front());
    if (number) target = *number;
    return number.has_value();
  };
  return app.add_option(name, convert, help)->type_name(std::is_integral_v<Number> ? "N" : "X");
}

CLI::Option* add_path(CLI::App& app, const std::string& name, std::string& path, const std::string& help) {
  const auto named = [](const std::string& text) { return text.empty() ? "the file name is empty" : ""; };
  return app.add_option(name, path, help)->type_name("FILE")->check(named);
}

void add_flag(CLI::App& app, const Flag& flag) {
  const auto add = [&]<class Value>(Value value) {
    if constexpr (std::is_same_v<Value, bool*>) {
      return app.add_flag(flag.name, *value, flag.help);
    } else if constexpr (std::is_same_v<Value, InputPath>) {
      return add_path(app, flag.name, *value.path, flag.help)->required(!flag.name.starts_with('-'));
    } else {
      return add_number<std::conditional_t<std::is_same_v<Value, double*>, double, Index>>(app, flag.name, *value,
                                                                                           flag.help);
    }
  };
  CLI::Option* option = std::visit(add, flag.value);
  if (!flag.excludes.empty()) option->excludes(flag.excludes);
  if (!flag.needs.empty()) option->needs(flag.needs);
}

void add_command(CLI::App& program, const Command& command, CommonFlags& common) {
  CLI::App& app = *program.add_subcommand(command.name, command.help);
  for (const Flag& flag : command.flags) add_flag(app, flag);
  if (command.writes_table) {
    add_path(app, "-o,--output", common.output,
             "Write the whole table as CSV, or .npy by extension; - is standard output");
  }
  app.add_option("--backend", common.backend, "auto takes a GPU only where the job is large enough to gain")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}));
  add_number<int>(app, "--threads", common.threads, "CPU threads (default: all that this process may use)");
  app.add_flag("--json", common.json, "Print the summary as one JSON object");
}

Exit run(const Command& command, const CommonFlags& common) {
  if (common.json && common.output == "-") throw UsageError("--json and -o - cannot share standard output");
  for (const Flag& flag : command.flags) {
    std::error_code missing;
    const auto* input = std::get_if<InputPath>(&flag.value);
    if (input != nullptr && std::filesystem::equivalent(*input->path, common.output, missing)) {
      io::refuse(common.output, "is an input, which the output would replace");
    }
  }
  const Exit status = command.run(common);
  if (std::fflush(stdout) != 0) io::refuse_with_errno("standard output");
  return status;
}

Exit parse_and_run(int argc, char** argv) {
  const Command commands[] = {entropy_command(), variance_command(), pagerank_command(), info_command()};
  CommonFlags common;
  CLI::App program("Computing under uncertainty, on a GPU or the CPU.", "incerta");
  program.set_version_flag("--version", version());
  for (const Command& command : commands) add_command(program, command, common);
  try {
    program.require_subcommand(0, 1)->parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (program.exit(error) == 0) return Exit::success;
    const bool bad_value = error.get_name() == "ConversionError" || error.get_name() == "ValidationError";
    return bad_value ? Exit::refused : Exit::usage;
  }
  for (const Command& command : commands) {
    if (program.got_subcommand(command.name)) return run(command, common);
  }
  fmt::print(stderr, "{}", program.help());
  return Exit::usage;
}

void leave_no_unfinished_output(int signal) {
  io::discard_unfinished_output();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

int complain(const char* message, Exit status) {
  std::fprintf(stderr, "incerta: %s\n", message);
  return static_cast<int>(status);
}

}  // namespace
}  // namespace incerta::cli

int main(int argc, char** argv) {
  using namespace incerta::cli;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    if (std::signal(signal, leave_no_unfinished_output) == SIG_IGN) std::signal(signal, SIG_IGN);
  }
  std::signal(SIGXFSZ, SIG_IGN);  // A write past the file size limit then fails like any other.
  try {
    return static_cast<int>(parse_and_run(argc, argv));
  } catch (const UsageError& error) {
    return complain(error.what(), Exit::usage);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", Exit::refused);
  } catch (const std::exception& error) {
    return complain(error.what(), Exit::refused);
  }
}
