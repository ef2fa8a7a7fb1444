#include "incerta/io/problems.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "host/io/text/whole_text.hpp"

namespace incerta::io {
namespace {

constexpr const char* configuration_format = "incerta configuration";
constexpr int configuration_version = 1;

}  // namespace

void read_configuration(const std::string& path, const TruthTable& table, CircuitOptions& options) try {
  const WholeText file(path, {});
  require_shallow(file.name, file.text);
  const auto json = nlohmann::json::parse(file.text);
  if (json.at("format") != configuration_format) refuse(path, "is not a circuit's configuration");
  if (json.at("version") != configuration_version) refuse(path, "is of a later version than this program reads");
  const auto whole = [&](const nlohmann::json& number, std::uint32_t greatest = INT32_MAX) {
    if (!number.is_number_unsigned() || number.get<std::uint64_t>() > greatest) refuse(path, "is damaged");
    return number.get<std::uint32_t>();
  };
  if (json.at("inputs") != table.inputs() || json.at("outputs") != table.outputs())
    refuse(path, "is for {} inputs and {} outputs", whole(json.at("inputs")), whole(json.at("outputs")));
  const auto fabric = std::ranges::find(fabric_words, json.at("fabric").get<std::string>());
  const nlohmann::json& slots = json.at("slots");
  if (fabric == fabric_words.end() || slots.empty() || slots.size() % 2 != 0) refuse(path, "is damaged");
  options.start = {static_cast<Fabric>(fabric - fabric_words.begin()), static_cast<int>(whole(json.at("cells")))};
  for (std::size_t at = 0; at < slots.size(); at += 2)
    options.start.bits.push_back(Word{whole(slots.at(at + 1), UINT32_MAX)} << 32 | whole(slots.at(at), UINT32_MAX));
  for (const auto& fault : json.at("stuck"))
    options.stuck.push_back({static_cast<int>(whole(fault.at("cell"))), whole(fault.at("value"), 1) != 0});
} catch (const nlohmann::json::exception&) {
  refuse(path, "is not a circuit's configuration, or is damaged");
}

std::string configuration_text(const TruthTable& table, const Configuration& configuration,
                               const std::vector<StuckCell>& stuck) {
  nlohmann::ordered_json json{{"format", configuration_format},
                              {"version", configuration_version},
                              {"fabric", fabric_words[static_cast<int>(configuration.fabric)]},
                              {"inputs", table.inputs()},
                              {"outputs", table.outputs()},
                              {"cells", configuration.cells},
                              {"stuck", nlohmann::ordered_json::array()}};
  for (const auto [cell, value] : stuck) json["stuck"].push_back({{"cell", cell}, {"value", value ? 1 : 0}});
  for (const Word word : configuration.bits) {
    json["slots"].push_back(word & UINT32_MAX);
    json["slots"].push_back(word >> 32);
  }
  return json.dump() + '\n';
}

}  // namespace incerta::io
