#include "agent/runner/journal.hpp"

#include <fstream>

#include "tests/unit/support.hpp"

namespace tbhub::agent {

TEST_CASE("a journal's lines keep their places across a crash") {
  const TemporaryFolder folder;
  const Path file = folder.path / "log";
  const auto reopen = [&file] {
    Journal journal;
    journal.attach(file);
    return journal;
  };
  reopen().add_output(from_micros(5), "ERROR: no \xff");
  std::ofstream(file, std::ios::app) << R"({"text": "torn)";
  reopen().add_note(protocol::LogLevel::Info, "after");

  const Journal journal = reopen();
  REQUIRE(journal.lines().size() == 2);
  CHECK(journal.lines()[1].text == "after");
  CHECK(journal.last_error() == "no \\xff");
  CHECK(journal.last_output_time() == from_micros(5));
}

TEST_CASE("a flood of lines is thinned out, and the journal says so") {
  Journal journal;
  for (int i = 0; i < 5000; ++i) journal.add_output(from_micros(i), "x");
  REQUIRE(journal.lines().size() == 2001);
  CHECK_THAT(journal.lines().back().text, says("the rest are dropped"));
  journal.add_output(from_micros(1000000), "calm again");
  CHECK(journal.lines().back().text == "calm again");
}

TEST_CASE("a full journal says so, and still knows the last lines") {
  Journal journal;
  for (int i = 0; i < 2000; ++i) journal.add_output(now(), std::string(4000, 'x'));
  journal.add_output(now(), "last");
  CHECK(journal.lines().size() < 1100);
  CHECK_THAT(journal.lines().back().text, says("later lines are dropped"));
  CHECK(journal.tail().back() == "last");
}

}  // namespace tbhub::agent
