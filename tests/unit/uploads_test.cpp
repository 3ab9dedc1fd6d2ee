#include <random>
#include "agent/job/rank_container.hpp"
#include "common/events/records.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent {

namespace {

/// A store that holds the parts of one event file.
struct StoredParts : TemporaryFolder {
  bool upload(EventParts& parts, const Fd& file) {
    return parts.send_new_records(file, [this](const std::string& suffix, std::string_view records) {
      CHECK(events::scan_records(records).whole_bytes == records.size());
      stored[suffix] = records;
      uploaded_bytes += records.size();
      if (std::exchange(loses_answer, false)) throw Error(Code::Unavailable, "timed out");
    });
  }

  [[nodiscard]] std::string joined() const {
    std::string all;
    for (const auto& part : stored) all += part.second;
    return all;
  }

  std::map<std::string, std::string> stored;
  std::size_t uploaded_bytes = 0;
  bool loses_answer = false;
};

void grow(const Fd& file, std::string& whole, std::size_t payload_bytes) {
  const std::size_t size = whole.size();
  events::append_record(whole, std::string(payload_bytes, static_cast<char>(size)));
  write_at(file, static_cast<std::int64_t>(size), whole.substr(size));
}

}  // namespace

TEST_CASE_METHOD(StoredParts, "an event file comes to the same full parts, however it grew") {
  std::string whole;
  for (const std::size_t size : {10U, 30U, 5U, 400U, 1U, 84U, 20U, 20U, 20U, 20U})
    events::append_record(whole, std::string(size, 'x'));
  const auto parts_with = [&](std::size_t stride) {
    stored.clear();
    const Fd file = memory_file("");
    EventParts parts(path / std::to_string(stride), {100, kMiB});
    for (std::size_t at = 0; at < whole.size(); at += stride) {
      write_at(file, static_cast<std::int64_t>(at), whole.substr(at, stride));
      CHECK(upload(parts, file));
      const std::size_t before = uploaded_bytes;
      CHECK((upload(parts, file) && uploaded_bytes == before));
    }
    return stored;
  };
  const auto at_once = parts_with(whole.size());
  CHECK(joined() == whole);
  CHECK(at_once.size() == 6);
  for (const std::size_t stride : {1U, 7U, 64U, 150U}) CHECK(parts_with(stride) == at_once);
  EventParts other(path / "other");
  CHECK_FALSE(upload(other, memory_file("these bytes are no records")));
}

TEST_CASE_METHOD(StoredParts, "an hour of small appends is not uploaded over and over") {
  const Fd file = memory_file("");
  std::string whole;
  EventParts parts(path / "cut");
  for (int second = 0; second < 3600; ++second) {
    grow(file, whole, 500 - events::kFrameBytes);
    upload(parts, file);
  }
  CHECK(joined() == whole);
  CHECK(stored.size() == 28);
  CHECK(uploaded_bytes < 112 * kMiB);
}

TEST_CASE_METHOD(StoredParts,
                 "the parts hold each record once, through restarts, lost answers and a new file") {
  const int seed = GENERATE(range(0, 20));
  std::mt19937 chance(seed);
  const PartLimits limits{300, 500};
  EventParts parts(path / "cut", limits);
  Fd file = memory_file("");
  std::string whole;
  for (int step = 0; step < 100; ++step) {
    if (step == 70) {
      file = memory_file("");
      whole.clear();
    }
    for (auto count = (chance() % 4) + 1; count > 0; --count) grow(file, whole, chance() % 60);
    if (chance() % 5 == 0) parts = EventParts(path / "cut", limits);
    loses_answer = chance() % 5 == 0;
    try {
      upload(parts, file);
      REQUIRE(joined() == whole);
    } catch (const Error& error) {
      REQUIRE(is_transient(error));
    }
  }
}

TEST_CASE_METHOD(TemporaryFolder, "a walk keeps to plain files, and to its depth") {
  Path deep = path;
  for (int depth = 0; depth <= kMaxJobFolderDepth; ++depth) deep /= "d";
  create_directories(deep);
  for (const Path& file : {path / "d/near", deep / "far"}) replace_file(file, "x", Durability::Cached);
  create_symlink(path / "d/near", path / "file-link");
  create_symlink(path / "d", path / "folder-link");
  Strings found;
  CHECK_FALSE(walk_files(path, [&found](const FoundFile& file) { found.push_back(file.path); }));
  CHECK(found == Strings{"d/near"});
}

TEST_CASE("a job is sent to the master over TLS wherever plain HTTP would be refused") {
  const auto variables = [](const char* master, const protocol::UserAccess& terms, bool has_containers) {
    const protocol::RunJob order{.container = {.task_id = "j"}, .rank = {.peers = {{0, "", 10}}}};
    Strings all =
        container_of(order, {.control = "/c"}, {{http::parse_address(master, 8080)}, terms}, has_containers)
            .spec.environment;
    std::erase_if(all, [](const std::string& one) {
      return !one.starts_with("TBHUB_MASTER") && !one.starts_with("DET_");
    });
    std::ranges::sort(all);
    return all;
  };
  const protocol::UserAccess own{.has_own_certificate = true};
  CHECK(variables("127.0.0.1", own, false) == Strings{"TBHUB_MASTER=http://127.0.0.1:8080"});
  CHECK(variables("127.0.0.1", own, true) ==
        Strings{"DET_MASTER_CERT_FILE=/c/ca.crt", "DET_MASTER_CERT_NAME=localhost",
                "TBHUB_MASTER=https://host.docker.internal:8080", "TBHUB_MASTER_CERT_FILE=/c/ca.crt"});
  CHECK(variables("hub", {}, false) == Strings{"TBHUB_MASTER=https://hub:8080"});
  CHECK(variables("hub", {.allows_plain_http = true}, true) == Strings{"TBHUB_MASTER=http://hub:8080"});
  // That is a proxy, with a certificate of its own.
  CHECK(variables("https://hub", own, true) == Strings{"TBHUB_MASTER=https://hub"});
}

TEST_CASE("ranks find each other in the layouts of PyTorch, Vertex AI and TensorFlow") {
  const protocol::RunJob order{
      .container = {.task_id = "j", .environment = {"MASTER_PORT=1", "TBHUB_OUTPUT=/elsewhere"}},
      .rank = {.rank = 2, .peers = {{0, "", 10}, {2, "127.0.0.1", 11}, {2, "10.0.0.2", 12}}}};
  const Strings variables = container_of(order, {.output = "/out"}, {}, true).spec.environment;
  const std::string others =
      R"(["host.docker.internal:11","10.0.0.2:12"]},"environment":"cloud","task":{"index":1,"type":)";
  CHECK(contains(variables, R"(CLUSTER_SPEC={"cluster":{"workerpool0":["rank-0-j:10"],"workerpool2":)" +
                                others + R"("workerpool2"}})"));
  CHECK(contains(variables, R"(TF_CONFIG={"cluster":{"chief":["rank-0-j:10"],"ps":)" + others + R"("ps"}})"));
  for (const char* variable : {"MASTER_ADDR=rank-0-j", "MASTER_PORT=1", "WORLD_SIZE=3", "TBHUB_OUTPUT=/out"})
    CHECK(contains(variables, variable));
}

}  // namespace tbhub::agent
