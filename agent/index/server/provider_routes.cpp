#include "agent/index/server/provider_routes.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "agent/index/query/sampler.hpp"
#include "common/base/crypto.hpp"
#include "common/base/json.hpp"

namespace tbhub::agent::data {
namespace {

class Names {
 public:
  explicit Names(const Json& list) : has_all_(list.is_null()) {
    for (const Json& name : list) names_.insert(name.get<std::string>());
  }
  [[nodiscard]] bool has(std::string_view name) const { return has_all_ || names_.contains(name); }

 private:
  bool has_all_;
  std::set<std::string, std::less<>> names_;
};

/// Adds an object by run and tag, whose values `add` fills in.
void add_chosen(const Json& choice, Reply& reply, const std::function<void(const Series&)>& add) {
  const auto data_class = choice.at("class").get<int>();
  const auto plugin = choice.at("plugin").get<std::string>();
  const Names runs(choice.at("runs"));
  const Names tags(choice.at("tags"));
  reply << "{";
  for (const auto& [name, run] : reply.catalog().runs) {
    if (!runs.has(name)) continue;
    bool is_open = false;
    for (const Series& series : run->series) {
      const SeriesKey key = series.key();
      if (static_cast<int>(key.data_class) != data_class || key.plugin != plugin || !tags.has(key.tag))
        continue;
      if (!std::exchange(is_open, true)) reply.key(name) << "{";
      reply.key(key.tag) << "[";
      add(series);
      reply << "]";
    }
    if (is_open) reply << "}";
  }
  reply << "}";
}

void describe_series(const Series& series, Reply& reply) {
  std::int64_t step = std::numeric_limits<std::int64_t>::min();
  double time = -kNever;
  for (const Slice& slice : series.slices) {
    step = std::max(step, slice.max_step());
    time = std::max(time, slice.max_time());
  }
  const Metadata& metadata = *series.metadata;
  reply << fmt::format(R"({},{},{},"{}",{},{})", step, time,
                       metadata.data_class == DataClass::Blobs ? series.max_blob_count() : 0,
                       base64(metadata.content), json_string(metadata.display_name),
                       json_string(metadata.description));
}

void read_series(const Json& choice, const Series& series, Reply& reply) {
  Slices records = series.slices;
  if (choice.contains("step")) {
    const auto step = choice["step"].get<std::int64_t>();
    for (const Slice& slice : std::exchange(records, {}))
      append_if(records, slice, [&](std::size_t i) { return slice.chunk->steps[i] == step; });
  }
  const Json& limit = choice.at("limit");
  reply.add_records(
      std::move(records), limit.is_null() ? kAllRecords : limit.get<std::size_t>(),
      series.metadata->data_class == DataClass::Scalar ? RecordFormat::Arrays : RecordFormat::Positions);
}

}  // namespace

bool answer_provider(const http::Request& request, Reply& reply) {
  const std::string_view path = request.path();
  if (path == "/provider/runs") {
    reply << "{";
    for (const auto& [name, run] : reply.catalog().runs)
      reply.key(name) << fmt::format("{}", run->start_time);
    reply << "}";
  } else if (path == "/provider/plugins") {
    std::set<std::string_view> plugins;
    for (const auto& [name, run] : reply.catalog().runs) {
      for (const Series& series : run->series) plugins.insert(series.metadata->plugin);
    }
    reply << dump_json(plugins);
  } else if (path == "/provider/list") {
    add_chosen(parse_json(request.body), reply,
               [&reply](const Series& series) { describe_series(series, reply); });
  } else if (path == "/provider/read") {
    const Json choice = parse_json(request.body);
    add_chosen(choice, reply, [&](const Series& series) { read_series(choice, series, reply); });
  } else {
    return false;
  }
  return true;
}

}  // namespace tbhub::agent::data
