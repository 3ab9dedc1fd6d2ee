#include "common/protocol/feed.hpp"

#include <nlohmann/json.hpp>

#include "common/base/json.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::protocol {

bool may_be_written_as(std::string_view reported_tag, std::string_view written_tag) {
  if (!reported_tag.starts_with(kMetricPrefix) || !written_tag.starts_with(kMetricPrefix)) return false;
  std::string_view reported = reported_tag.substr(kMetricPrefix.size());
  const std::string_view written = written_tag.substr(kMetricPrefix.size());
  if (written.starts_with("val") && !reported.starts_with(written) && reported.starts_with("val_"))
    reported.remove_prefix(4);
  return reported == written ||
         (reported.starts_with(written) && reported.substr(written.size()).starts_with(" ("));
}

std::string encode(const FeedRequest& request) { return dump_json(request); }

FeedRequest decode_feed_request(std::string_view text) {
  return parse_json(text, kMaxSentValues).get<FeedRequest>();
}

void append_encoded(std::string& stream, const TrialUpdate& update) {
  // The records are binary, so they follow the JSON as they are.
  Json head;
  for_each_field(update, [&](const char* name, const auto& field) {
    if (static_cast<const void*>(&field) != &update.records) head[name] = field;
  });
  head["bytes"] = update.records.size();
  stream.append(dump_json(head)).append("\n").append(update.records);
}

void FeedDecoder::feed(std::string_view bytes, const std::function<void(const TrialUpdate&)>& take) {
  pending_ += bytes;
  std::string_view rest = pending_;
  while (true) {
    if (!record_bytes_) {
      const std::size_t end = rest.find('\n');
      if (end == std::string_view::npos) break;
      const Json head = parse_json(rest.substr(0, end));
      update_ = head.get<TrialUpdate>();
      record_bytes_ = head.at("bytes").get<std::size_t>();
      rest.remove_prefix(end + 1);
    }
    if (rest.size() < *record_bytes_) break;
    update_.records = rest.substr(0, *record_bytes_);
    rest.remove_prefix(*record_bytes_);
    record_bytes_.reset();
    take(update_);
  }
  pending_.erase(0, pending_.size() - rest.size());
}

}  // namespace tbhub::protocol
