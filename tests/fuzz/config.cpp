// Configs and requests, as YAML and as JSON: each is read, or refused with an `Error`, which is told to its
// author.

#include <nlohmann/json.hpp>

#include "agent/config/config.hpp"
#include "master/boards/config/board_config.hpp"
#include "master/boards/config/source_list.hpp"
#include "master/config/config.hpp"
#include "master/experiments/model/experiment.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace tbhub {
namespace {

template <class Work>
void attempt(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    expect(error.code() != Code::Internal);
  }
}

void read_as_everything(const Setting& document) {
  Strings notes;
  attempt([&] { master::read_config(document); });
  attempt([&] { agent::read_config(document); });
  attempt([&] { master::read_board_config(document["config"], {}, {"/out"}, notes); });
  attempt([&] { master::read_experiment(document["experiment"], {}); });
  attempt([&] { master::add_sources({}, master::read_sources(document["sources"])); });
}

}  // namespace

void fuzz(std::string_view input) {
  // A key that ends so names a file to read, which could be any on this machine.
  if (lower(input).find("file") != std::string::npos) return;
  attempt([&] { read_as_everything(Setting::from_yaml(std::string(input), "input")); });
  attempt([&] { read_as_everything(Setting::from_json(parse_json(input))); });
}

}  // namespace tbhub
