#include "agent/allocation/log/allocation_log.hpp"

#include <fstream>

#include "agent/allocation/log/reporter.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent {
namespace {

Strings texts_in(AllocationLog& log, std::int64_t position = 0) {
  Strings texts;
  while (position < log.count()) {
    const protocol::Logs logs = log.read(position);
    for (const protocol::LogLine& line : logs.lines) texts.push_back(line.text);
    position = logs.offset + std::ssize(logs.lines);
  }
  return texts;
}

}  // namespace

TEST_CASE("a log's lines keep their places across a crash") {
  const TemporaryFolder folder;
  const Path file = folder.path / "log";
  const auto reopen = [&file] {
    AllocationLog log;
    log.attach(file);
    return log;
  };
  reopen().add_output(from_micros(5), "ERROR: no \xff");
  std::ofstream(file, std::ios::app) << R"({"text": "torn)";
  reopen().add_note(protocol::LogLevel::Info, "after");

  AllocationLog log = reopen();
  CHECK(texts_in(log) == Strings{"no \\xff", "after"});
  CHECK(texts_in(log, 1) == Strings{"after"});
  CHECK(log.last_error() == "no \\xff");
  CHECK(log.last_output_time() == from_micros(5));
}

TEST_CASE("a flood of lines is thinned out but keeps its last, and the log says so") {
  AllocationLog log({.max_lines_per_second = 100});
  const Time began = now();
  for (int i = 0; i < 5000; ++i) log.add_output(began, std::to_string(i));
  CHECK(log.count() == 1000);
  log.add_output(began + 1s, "calm again");
  const Strings texts = texts_in(log, 999);
  REQUIRE(texts.size() == 203);
  CHECK_THAT(texts[1], says("3800 lines are left out"));
  CHECK(Strings{texts[0], texts[2], texts[201], texts[202]} == Strings{"999", "4800", "4999", "calm again"});
}

TEST_CASE("a long log keeps its beginning and its end within its limit, also across a restart") {
  const TemporaryFolder folder;
  constexpr std::int64_t kLimit = 64 * kKiB;
  std::optional<AllocationLog> log;
  for (int i = 0; i < 10000; ++i) {
    if (i % 3000 == 0) log.emplace(LogRules{kLimit}).attach(folder.path / "log");
    log->add_output(now(), std::to_string(i));
  }
  const Strings texts = texts_in(*log);
  const auto gap = std::ranges::find_if(texts, [](const std::string& text) { return !parse_integer(text); });
  REQUIRE(gap != texts.end());
  CHECK_THAT(*gap, says(fmt::format("{} lines are left out", 10001 - texts.size())));
  CHECK(Strings{texts.front(), gap[-1], texts.back()} ==
        Strings{"0", std::to_string(gap - texts.begin() - 1), "9999"});
  CHECK(texts_in(*log, 9998) == Strings{"9998", "9999"});
  std::uintmax_t bytes = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path)) bytes += entry.file_size();
  CHECK((bytes >= kLimit && bytes < kLimit * 5 / 4));
}

TEST_CASE("a log whose last file a full disk left empty says that lines are missing") {
  const TemporaryFolder folder;
  replace_file(folder.path / "log.50", "", Durability::Cached);
  AllocationLog log;
  log.attach(folder.path / "log");
  CHECK_THAT(texts_in(log, 20).at(0), says("its end was not saved"));
}

TEST_CASE("a reporter that has fewer lines than the master still gets its new ones through") {
  std::vector<protocol::AgentMessage> sent;
  Reporter reporter("1.1", protocol::Phase::Running,
                    [&sent](const protocol::AgentMessage& message) { sent.push_back(message); });
  reporter.subscribe(50);
  reporter.output(now(), "new");
  const auto logs = std::get<protocol::Logs>(sent.back());
  CHECK((logs.offset == 50 && logs.lines.at(0).text == "new"));
}

TEST_CASE("a reporter sends one message of lines at a time, and the end only when all are stored") {
  std::vector<protocol::AgentMessage> sent;
  Reporter reporter("1.1", protocol::Phase::Running,
                    [&sent](const protocol::AgentMessage& message) { sent.push_back(message); });
  reporter.subscribe(0);
  sent.clear();
  for (int i = 0; i < 200; ++i) reporter.output(now(), std::string(4000, 'x'));
  reporter.set_phase(protocol::Phase::Exited);

  std::int64_t stored = 0;
  while (stored < 200) {
    REQUIRE(sent.size() == 1);
    const auto logs = std::get<protocol::Logs>(std::exchange(sent, {}).front());
    REQUIRE(logs.offset == stored);
    CHECK(logs.lines.size() < 40);
    CHECK(protocol::holds_logs(protocol::encode(logs)));
    stored += std::ssize(logs.lines);
    reporter.handle({"1.1", stored});
  }
  REQUIRE(sent.size() == 1);
  CHECK(std::get<protocol::Report>(sent.front()).phase == protocol::Phase::Exited);
}

}  // namespace tbhub::agent
