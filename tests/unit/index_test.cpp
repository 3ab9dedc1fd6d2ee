#include "agent/index/index.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <random>

#include "agent/index/child/privileges.hpp"
#include "tests/unit/mirrored.hpp"
#include "tests/unit/written.hpp"

namespace tbhub::agent::data {
namespace {

/// An index starts the running program again as its indexer, so the tests' program must take that role too.
/// The catch stands in for the one in `main`, which an indexer here never reaches.
[[gnu::constructor]] void be_indexer_if_asked(int count, char** arguments) {
  try {
    if (count == 2 && arguments[1] == kIndexerRole) run_indexer();
  } catch (const Error& error) {
    fmt::print(stderr, "{}\n", error.what());
    _exit(1);
  }
}

struct Indexing : TemporaryFolder {
  Indexing() { reopen(); }

  void reopen() {
    index.emplace(
        path / "index",
        [this](std::int64_t bytes) { return claimed + bytes <= room && (claimed += bytes, true); }, [] {});
    claimed = index->load({{1, length}});
  }

  void append(const std::string& records) {
    write(path / "events", records, std::ios::app);
    length += std::ssize(records);
    index->request(1, path / "events", length, false);
    index->wait({});
  }

  [[nodiscard]] Values values() const {
    const Indexed indexed = index->find(1);
    Values all;
    for (const Extent& extent : indexed.segments) {
      const std::string bytes = read_at(*indexed.index, extent.offset, static_cast<std::size_t>(extent.size));
      const Segment segment = read_segment(bytes);
      for (const Chunk& chunk : segment.blocks.front().chunks)
        all = std::move(all) + values_in({{nullptr, &chunk, 0, chunk.count}});
    }
    return all;
  }

  std::int64_t length = 0;
  std::int64_t room = kGiB;
  std::atomic<std::int64_t> claimed = 0;
  std::optional<Index> index;
};

}  // namespace

TEST_CASE("a column gives back any numbers, and regular ones take no room") {
  std::mt19937_64 random(GENERATE(1, 2, 3));
  for (unsigned bits = 0; bits < 64; ++bits) {
    std::vector<std::int64_t> numbers(1 + (random() % 50));
    const std::uint64_t base = random();
    for (std::uint64_t i = 0; std::int64_t& number : numbers)
      number = static_cast<std::int64_t>(base + (7 * i++) + (random() >> bits >> 1U));
    if (bits == 0)
      numbers.insert(numbers.end(),
                     {std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max()});
    std::string bytes;
    Column column = encode_column(numbers, bytes);
    column.residuals = bytes.data();
    for (std::size_t i = 0; i < numbers.size(); ++i) REQUIRE(column[i] == numbers[i]);
    CHECK((bits < 63 || bytes.empty()));
  }
}

TEST_CASE("a scalar is kept as wide as it was written") {
  using namespace events;
  const auto only_value = [](int type, const std::string& fields) {
    const auto scalars = Written({{"1", tensor_record("t", 0, "scalars", type, fields)}}, 1).scalars();
    return scalars.empty() ? Values() : scalars.at(":t");
  };
  const auto shape_of = [](char size) {
    return message_field(kTensorShape, message_field(kShapeDimension, {'\x08', size}));
  };
  CHECK(only_value(1, content_field(0.1F)) == Values{0.1F});
  CHECK(only_value(1, shape_of(1) + message_field(kTensorFloats, content_field(2.5F).substr(2))) ==
        Values{2.5});
  CHECK(only_value(2, content_field(0.1)) == Values{0.1});
  CHECK(only_value(3, content_field(std::int32_t{-7})) == Values{-7});
  CHECK(only_value(6, content_field(std::int8_t{-7})) == Values{-7});
  CHECK(only_value(4, content_field(std::uint8_t{200})) == Values{200});
  CHECK(only_value(9, message_field(kTensorInt64s, "\xac\x02")) == Values{300});
  CHECK(only_value(10, message_field(kTensorBools, "\x01")) == Values{1});
  CHECK(only_value(14, content_field(std::uint16_t{0xc020})) == Values{-2.5});
  CHECK(only_value(19, content_field(std::uint16_t{0xc100})) == Values{-2.5});
  CHECK(only_value(23, content_field(std::uint64_t{1} << 63U)) == Values{0x1p63});
  CHECK(only_value(1, shape_of(2) + content_field(0.1)).empty());

  const std::int64_t large = (std::int64_t{1} << 62) + 1;
  const Written exact({{"1", tensor_record("t", 0, "scalars", 9, content_field(large))}}, 1);
  CHECK(exact.folder().runs().front().series.front().slices.front().chunk->stored<std::int64_t>(0) == large);
  const std::string mixed = tensor_record("t", 0, "scalars", 9, content_field(std::int64_t{3})) +
                            curve(1, 2, 0, 0.5, "t") + tensor_record("t", 2, "", 2, content_field(0.1)) +
                            tensor_record("t", 3, "", 3, content_field(4));
  CHECK(Written({{"1", mixed}}, GENERATE(1, 2, 9)).scalars().at(":t") == Values{3, 1.5, 0.1, 4});
}

TEST_CASE_METHOD(Indexing, "a file that grows point by point keeps few segments and a small index") {
  for (int step = 0; step < 4000; ++step) append(curve(step, step + 1, step));
  CHECK(values() == values_from(0, 4000));
  CHECK(index->find(1).segments.size() <= 12);
  CHECK(std::cmp_equal(claimed.load(), file_size(path / "index")));
  CHECK(claimed < 300 * kKiB);
}

TEST_CASE_METHOD(Indexing, "a long file is cut into ranges") {
  std::string records = curve(0, 100, 0);
  while (records.size() < 70 * kMiB)
    events::append_record(records, message_field(3, std::string(kMiB / 3, 'x')));
  append(records + curve(100, 200, 0));
  CHECK(values() == values_from(0, 200));
  CHECK(index->find(1).segments.size() > 2);
}

TEST_CASE_METHOD(Indexing, "an index is taken up again, as far as it is intact") {
  append(curve(0, 1000, 0));
  const std::int64_t first_length = length;
  const auto first_size = static_cast<std::int64_t>(file_size(path / "index"));
  append(curve(1000, 1010, 0));
  index->seal(GENERATE(Durability::Cached, Durability::Synced));
  reopen();
  CHECK(values() == values_from(0, 1010));

  const Fd file = open_file(path / "index", O_RDWR);
  const auto size = static_cast<std::int64_t>(file_size(path / "index"));
  SECTION("a changed header") { write_at(file, first_size + 8, "?"); }
  SECTION("a changed column") { write_at(file, size - 3, "?"); }
  SECTION("a lost end") { truncate_file(file, size - 3); }
  // File times move in ticks.
  last_write_time(path / "index", last_write_time(path / "index") + 1s);
  reopen();
  CHECK(index->find(1).bytes == first_length);
  append("");
  CHECK(values() == values_from(0, 1010));
}

TEST_CASE_METHOD(Indexing, "a range that cannot be indexed says why, and is tried again") {
  room = 100;
  append(curve(0, 1000, 0));
  CHECK_THAT(index->problem(1), says("cache_size"));
  room = kGiB;
  append("");
  CHECK(index->problem(1).empty());
  CHECK(values() == values_from(0, 1000));
  append("no record at all");
  CHECK_THAT(index->problem(1), says("the indexer exited with code 1") && says("no whole record"));
  CHECK(values() == values_from(0, 1000));
}

TEST_CASE("once an index has no room, the files that wait are not parsed") {
  const TemporaryFolder folder;
  const std::string records = curve(0, 100000, 0);
  write(folder.path / "events", records);
  std::atomic<int> claims = 0;
  Index index(folder.path / "index", [&claims](std::int64_t /*bytes*/) { return ++claims < 0; }, [] {});
  for (std::uint64_t id = 1; id <= 200; ++id)
    index.request(id, folder.path / "events", std::ssize(records), false);
  index.wait({});
  CHECK_THAT(index.problem(200), says("cache_size"));
  CHECK(claims < 100);
}

TEST_CASE("once privileges are dropped, nothing can be opened, dialled, run or signalled") {
  const Rights rights = GENERATE(Rights::Compute, Rights::Serve);
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child == 0) {
    drop_privileges(rights);
    const auto is_refused = [](long result) { return result == -1 && errno == EPERM; };
    std::array<char*, 1> none{};
    const std::array refusals{is_refused(open("/dev/null", O_RDONLY)),
                              is_refused(socket(AF_UNIX, SOCK_STREAM, 0)),
                              is_refused(execve("/bin/false", none.data(), none.data())),
                              is_refused(kill(parent, 0)),
                              is_refused(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)),
                              is_refused(unlink("/nonexistent"))};
    _exit(static_cast<int>(std::ranges::count(refusals, true)));
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(WEXITSTATUS(status) == 6);
}

}  // namespace tbhub::agent::data
