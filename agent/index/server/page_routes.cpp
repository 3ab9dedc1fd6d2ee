#include "agent/index/server/page_routes.hpp"

#include <nlohmann/json.hpp>

#include <set>

#include "agent/index/query/sampler.hpp"
#include "agent/index/server/routing.hpp"
#include "common/base/json.hpp"
#include "common/http/form.hpp"
#include "common/http/url.hpp"

namespace tbhub::agent::data {
namespace {

/// This limit is TensorBoard's own default.
constexpr std::size_t kPointsPerSeries = 1000;
/// The Time Series tab fetches every run, ticked or not, and a point costs the browser about 500 bytes.
constexpr std::size_t kPointsPerChart = 100000;
constexpr std::size_t kLeastPointsPerSeries = 50;

/// A kind of series that the Time Series tab draws.
struct Kind {
  std::string_view plugin;
  DataClass data_class;

  [[nodiscard]] bool has(const Series& series) const {
    return series.metadata->data_class == data_class && series.metadata->plugin == plugin;
  }
};
constexpr Kind kScalars{"scalars", DataClass::Scalar};
constexpr Kind kHistograms{"histograms", DataClass::Tensor};
constexpr Kind kImages{"images", DataClass::Blobs};

/// Only TensorBoard turns a description into safe HTML, and knows which versions of a plugin's data it reads.
bool has_plain_metadata(const Catalog& catalog, const Kind& kind) {
  constexpr char kVersionField = 0x08;
  for (const auto& [name, run] : catalog.runs) {
    for (const Series& series : run->series) {
      const Metadata& metadata = *series.metadata;
      if (kind.has(series) && (!metadata.description.empty() || metadata.content.starts_with(kVersionField)))
        return false;
    }
  }
  return true;
}

const Series* scalars_of(const Run& run, std::string_view tag) {
  return run.find(SeriesKey::of_scalars(tag));
}

const Series* scalars_of(const Catalog& catalog, std::string_view run, std::string_view tag) {
  const auto found = catalog.runs.find(run);
  return found == catalog.runs.end() ? nullptr : scalars_of(*found->second, tag);
}

std::size_t limit_for(const http::Request& request, std::size_t usual) {
  const std::optional<std::int64_t> asked = parse_integer(request.headers.get(kScalarSamplesHeader));
  if (!asked) return usual;
  return *asked > 0 ? static_cast<std::size_t>(*asked) : kAllRecords;
}

void add_list(Reply& reply, const Series& series, std::size_t limit, RecordFormat format) {
  reply << "[";
  reply.add_records(series.slices, limit, format);
  reply << "]";
}

/// Adds an object with a member for each run that has series of the kind.
void add_by_run(Reply& reply, const Kind& kind, std::string_view brackets,
                const std::function<void(const Series&)>& add) {
  reply << "{";
  for (const auto& [name, run] : reply.catalog().runs) {
    if (std::ranges::none_of(run->series, [&kind](const Series& series) { return kind.has(series); }))
      continue;
    reply.key(name) << brackets.substr(0, 1);
    for (const Series& series : run->series) {
      if (kind.has(series)) add(series);
    }
    reply << brackets.substr(1);
  }
  reply << "}";
}

bool answer_runs(Reply& reply) {
  std::vector<std::pair<double, std::string_view>> runs;
  for (const auto& [name, run] : reply.catalog().runs) runs.emplace_back(run->start_time, name);
  std::ranges::sort(runs);
  reply << "[";
  for (const auto& [time, name] : runs) reply.separate() << json_string(name);
  reply << "]";
  return true;
}

bool answer_time_series_tags(Reply& reply) {
  for (const Kind& kind : {kScalars, kHistograms, kImages}) {
    if (!has_plain_metadata(reply.catalog(), kind)) return false;
  }
  reply << "{";
  for (const Kind& kind : {kScalars, kHistograms}) {
    reply.key(kind.plugin) << R"({"tagDescriptions":{},"runTagInfo":)";
    add_by_run(reply, kind, "[]",
               [&reply](const Series& series) { reply.separate() << json_string(series.tag); });
    reply << "}";
  }
  Json images = Json::object();
  for (const auto& [name, run] : reply.catalog().runs) {
    for (const Series& series : run->series) {
      // The first two blobs are the width and the height.
      if (kImages.has(series))
        images[std::string(series.tag)][name]["maxSamplesPerStep"] = series.max_blob_count() - 2;
    }
  }
  reply << R"(,"images":{"tagDescriptions":{},"tagRunSampledInfo":)" << dump_json(images) << "}}";
  return true;
}

bool answer_time_series(const http::Request& request, Reply& reply) {
  const Strings fields = request.method == "POST" ? http::form_values(request, "requests")
                                                  : http::Query(request.query()).all("requests");
  if (fields.empty()) return false;
  const Json cards = parse_json(fields.front());
  if (!cards.is_array()) return false;
  reply << "[";
  for (const Json& card : cards) {
    const auto is_text = [&card](const char* name) { return card.contains(name) && card[name].is_string(); };
    if (!is_text("plugin") || card["plugin"] != "scalars" || !is_text("tag") ||
        card.size() != (is_text("run") ? 3 : 2))
      return false;
    const auto& tag = card["tag"].get_ref<const std::string&>();
    const std::string only_run = card.value("run", "");
    std::vector<std::pair<std::string_view, const Series*>> found;
    for (const auto& [name, run] : reply.catalog().runs) {
      const Series* series = only_run.empty() || name == only_run ? scalars_of(*run, tag) : nullptr;
      if (series != nullptr) found.emplace_back(name, series);
    }
    const std::size_t limit =
        limit_for(request, std::clamp(kPointsPerChart / std::max<std::size_t>(found.size(), 1),
                                      kLeastPointsPerSeries, kPointsPerSeries));
    reply.separate() << "{";
    for (const auto& field : card.items()) reply.key(field.key()) << dump_json(field.value());
    reply.key("runToSeries") << "{";
    for (const auto& [name, series] : found) add_list(reply.key(name), *series, limit, RecordFormat::Objects);
    reply << "}}";
  }
  reply << "]";
  return true;
}

bool answer_scalar_tags(Reply& reply) {
  if (!has_plain_metadata(reply.catalog(), kScalars)) return false;
  add_by_run(reply, kScalars, "{}", [&reply](const Series& series) {
    reply.key(series.tag) << R"({"description":"","displayName":)"
                          << json_string(series.metadata->display_name) << "}";
  });
  return true;
}

bool answer_scalars_of_runs(const http::Request& request, Reply& reply) {
  const Strings tags = http::form_values(request, "tag");
  if (request.method != "POST" || tags.size() != 1) return false;
  const Strings runs = http::form_values(request, "runs");
  reply << "{";
  for (const std::string& run : std::set<std::string>(runs.begin(), runs.end())) {
    if (const Series* series = scalars_of(reply.catalog(), run, tags.front()))
      add_list(reply.key(run), *series, limit_for(request, kPointsPerSeries), RecordFormat::Arrays);
  }
  reply << "}";
  return true;
}

bool answer_scalars(const http::Request& request, Reply& reply) {
  const http::Query query(request.query());
  const Strings runs = query.all("run");
  const Strings tags = query.all("tag");
  const Series* series =
      runs.empty() || tags.empty() ? nullptr : scalars_of(reply.catalog(), runs.front(), tags.front());
  if (series == nullptr) return false;
  const std::string format = query.get("format");
  if (format == "csv") {
    reply.content_type = "text/csv; charset=utf-8";
    reply << "Wall time,Step,Value\r\n";
    reply.add_records(series->slices, kAllRecords, RecordFormat::Csv);
    return true;
  }
  // The Scalars tab's JSON download names no format, and the page draws no chart from this route.
  const bool is_download = !format.empty() || request.is_from_browser();
  add_list(reply, *series, is_download ? kAllRecords : limit_for(request, kPointsPerSeries),
           RecordFormat::Arrays);
  return true;
}

}  // namespace

bool answer_page(const http::Request& request, Reply& reply) try {
  const std::optional<PageRoute> route = page_route_of(request.path());
  if (!route) return false;
  switch (*route) {
    case PageRoute::Runs:
      return answer_runs(reply);
    case PageRoute::TimeSeriesTags:
      return answer_time_series_tags(reply);
    case PageRoute::TimeSeries:
      return answer_time_series(request, reply);
    case PageRoute::ScalarTags:
      return answer_scalar_tags(reply);
    case PageRoute::ScalarsOfRuns:
      return answer_scalars_of_runs(request, reply);
    case PageRoute::Scalars:
      return answer_scalars(request, reply);
  }
  return false;
} catch (const Error&) {
  return false;
}

}  // namespace tbhub::agent::data
