#include "agent/job/rank_container.hpp"
#include "common/events/records.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent {

TEST_CASE("an event file comes to the same parts, however it grew") {
  std::string whole;
  for (const std::size_t size : {10U, 30U, 5U, 400U, 1U, 84U, 20U, 20U, 20U, 20U})
    events::append_record(whole, std::string(size, 'x'));
  const auto parts_with = [&whole](std::size_t stride) {
    std::map<std::string, std::string> stored;
    const Fd file = memory_file("");
    EventParts parts(100);
    for (std::size_t at = 0; at < whole.size(); at += stride) {
      write_at(file, static_cast<std::int64_t>(at), whole.substr(at, stride));
      CHECK(parts.send_new_records(file, [&](const std::string& suffix, std::string_view records) {
        CHECK((records.size() > stored[suffix].size() &&
               events::scan_records(records).whole_bytes == records.size()));
        stored[suffix] = records;
      }));
    }
    return stored;
  };
  const auto at_once = parts_with(whole.size());
  std::string joined;
  for (const auto& part : at_once) joined += part.second;
  CHECK(joined == whole);
  CHECK(at_once.size() == 6);
  for (const std::size_t stride : {1U, 7U, 64U, 150U}) CHECK(parts_with(stride) == at_once);
  CHECK_FALSE(EventParts().send_new_records(memory_file("these bytes are no records"), [](auto&&...) {}));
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
