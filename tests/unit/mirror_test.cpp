#include <sys/stat.h>

#include "agent/mirror/edited_copy.hpp"
#include "agent/paths/deletion.hpp"
#include "common/events/summaries.hpp"
#include "tests/unit/mirrored.hpp"

namespace tbhub::agent {
namespace {

const std::string kFile = "run/events.out.tfevents.1";
const std::string kOne = frame_record("one");
const std::string kTwo = frame_record("two");

ino_t inode_of(const Path& path) {
  struct stat status{};
  REQUIRE(stat(path.c_str(), &status) == 0);
  return status.st_ino;
}

}  // namespace

TEST_CASE("records carry TensorBoard's masked CRC-32C") {
  const std::string record = frame_record("123456789");
  CHECK(record.substr(record.size() - 4) == "\xe5\xb0\x8a\xc7");
  for (std::size_t length = 0; length < record.size(); ++length) {
    const events::Scan scan = events::scan_records(kOne + record.substr(0, length));
    CHECK((scan.whole_bytes == kOne.size() && !scan.damaged));
    std::string flipped = record;
    flipped[length] = static_cast<char>(~flipped[length]);
    CHECK(events::scan_records(flipped).damaged);
  }
}

TEST_CASE_METHOD(Mirrored, "growth is appended in place, whole records only") {
  write(source / kFile, kOne + kTwo.substr(0, 14));
  CHECK(pass().problems.empty());
  CHECK(copy(kFile) == kOne);
  const ino_t inode = inode_of(state / "tree" / kFile);

  const std::string large = frame_record(std::string(3 * kMiB, 'x'));
  SECTION("by appending") { write(source / kFile, kTwo.substr(14) + large, std::ios::app); }
  SECTION("by renaming a longer copy over it") {
    replace_file(source / kFile, kOne + kTwo + large, Durability::Cached);
  }
  CHECK_FALSE(pass().needs_reload);
  CHECK((copy(kFile) == kOne + kTwo + large));
  CHECK(inode_of(state / "tree" / kFile) == inode);
}

TEST_CASE_METHOD(Mirrored, "anything but growth at a run's end asks for a fresh loader") {
  write(source / kFile, kOne + kTwo);
  write(source / "run/events.out.tfevents.2", kOne);
  CHECK_FALSE(pass().needs_reload);
  const std::string content =
      GENERATE(as<std::string>(), kOne, kTwo + kOne + kOne, std::string(), kOne + kTwo + kOne);
  write(source / kFile, content);
  CHECK(pass().needs_reload);
  CHECK(copy(kFile) == content);
  CHECK_FALSE(pass().needs_reload);

  remove_all(source / "run");
  CHECK(pass().needs_reload);
  CHECK(files().empty());
}

TEST_CASE_METHOD(Mirrored, "damage is named, and mended when the source is") {
  write(source / kFile, kOne + std::string(kTwo.size(), '\0'));
  CHECK_THAT(pass().problems, says("damaged at byte 19"));
  CHECK(copy(kFile) == kOne);
  write(source / kFile, kOne + kTwo + kOne);
  CHECK(pass().problems.empty());
  CHECK(copy(kFile) == kOne + kTwo + kOne);
}

TEST_CASE_METHOD(Mirrored, "a flawed record in the middle is passed on, and looked at again") {
  const std::string filler = frame_record(std::string(20 * kKiB, 'x'));
  std::string flawed = kTwo;
  flawed[13] = '?';
  write(source / kFile, filler + flawed + filler);
  CHECK_THAT(pass().problems, says("one event there may be wrong"));
  CHECK((copy(kFile) == filler + flawed + filler));
  write(source / kFile, filler + kTwo + filler + kOne);
  CHECK(pass().needs_reload);
  CHECK((copy(kFile) == filler + kTwo + filler + kOne));
}

TEST_CASE_METHOD(Mirrored, "a restarted agent takes up a copy that it left half written") {
  write(source / kFile, kOne);
  pass();
  replica->save();
  write(replica->root() / kFile, kTwo.substr(0, 5), std::ios::app);
  write(source / kFile, kOne + kTwo + kOne);
  const ino_t inode = inode_of(state / "tree" / kFile);
  restart();
  pass();
  CHECK(copy(kFile) == kOne + kTwo + kOne);
  CHECK(inode_of(state / "tree" / kFile) == inode);

  remove(source / kFile);
  restart();
  CHECK(pass().needs_reload);
  CHECK(files().empty());
}

TEST_CASE_METHOD(Mirrored, "a run's later files wait for the earlier ones") {
  write(state / "one", kOne);
  Layout layout{{kFile, {state / "one", 0, 0, true}},
                {kFile + "1", {state / "one", 2, 19}},
                {"z/" + kFile, {state / "one", 3, 19}}};
  CHECK_FALSE(tree->arrange(layout, {}).needs_reload);
  CHECK(files() == Strings{"z/" + kFile});
  layout[kFile] = {state / "one", 1, 19};
  CHECK_FALSE(tree->arrange(layout, {}).needs_reload);
  CHECK(files().size() == 3);
  restart();
  tree->arrange({}, {"z"});
  CHECK(files() == Strings{"z/" + kFile});
}

TEST_CASE_METHOD(Mirrored, "more files than the loader can open are joined by run") {
  const std::string joined = "run/events.out.tfevents.0.joined";
  joiner.emplace(state, 3);
  write(source / kFile, kOne);
  write(source / (kFile + "1"), kTwo);
  pass();
  write(source / (kFile + "1"), kOne, std::ios::app);
  write(source / (kFile + "2"), kTwo);
  CHECK_FALSE(pass().needs_reload);
  CHECK((files() == Strings{joined} && copy(joined) == kOne + kTwo + kOne + kTwo));
  write(source / kFile, kOne, std::ios::app);
  CHECK(pass().needs_reload);
  CHECK(copy(joined) == kOne + kOne + kTwo + kOne + kTwo);
  for (const char* run : {"x", "y", "z"}) write(source / run / kFile, kOne);
  CHECK_THAT(pass().problems, says("shows only 3 runs"));
}

TEST_CASE_METHOD(Mirrored, "a poll's budget covers part of a large tree, and several polls all of it") {
  for (int i = 0; i < 3000; ++i) create_directories(source / "checkpoints" / std::to_string(i));
  pass();
  pass();
  for (int i = 0; i < 3000; i += 100) write(source / "checkpoints" / std::to_string(i) / kFile, kOne);
  pass();
  CHECK(files().size() < 30);
  for (int polls = 0; polls < 10; ++polls) pass();
  CHECK(files().size() == 30);
}

TEST_CASE_METHOD(Mirrored, "plugin files come along, and checkpoints do not") {
  write(source / "run/projector_config.pbtxt",
        "model_checkpoint_path: \"model.ckpt\"\nembeddings { tensor_path: \"it\\'s \\303\\244/t.tsv\" "
        "metadata_path: "
        "\"../../up.tsv\" }");
  for (const char* file : {"run/it's ä/t.tsv", "run/model.ckpt", "run/other.tsv",
                           "run/plugins/profile/1/h.xplane.pb", "../up.tsv"}) {
    write(source / file, "x");
  }
  pass();
  CHECK(files() ==
        Strings{"run/it's ä/t.tsv", "run/plugins/profile/1/h.xplane.pb", "run/projector_config.pbtxt"});
}

TEST_CASE_METHOD(Mirrored, "links are followed only within the allowed paths") {
  write(allowed / "shared" / kFile, kOne);
  write(path / "secret" / kFile, kTwo);
  write(state / "neighbour" / kFile, kTwo);
  create_directory_symlink(allowed / "shared", source / "good");
  create_directory_symlink(source, source / "loop");
  create_directory_symlink(path / "secret", source / "out");
  create_directory_symlink(state / "neighbour", source / "in");
  create_symlink(path / "secret" / kFile, source / "events.out.tfevents.link");
  REQUIRE(mkfifo((source / "events.out.tfevents.pipe").c_str(), 0600) == 0);
  CHECK_THAT(pass().problems,
             says("/out' leads outside") && says("/in' leads outside") && says(".link' leads outside"));
  CHECK(files() == Strings{"good/" + kFile});

  const PathRules rules{{allowed}, state, {.is_agents_own = true}};
  CHECK(check_path(source / "out", rules).state == protocol::PathState::Forbidden);
  CHECK(check_path(source / "good", rules).state == protocol::PathState::Folder);
}

TEST_CASE_METHOD(Mirrored, "a folder swapped for a link after the listing is not read") {
  write(source / kFile, kOne);
  write(path / "secret" / kFile, kTwo);
  REQUIRE(reader->look(Effort::Thorough, {{Selection()}}, {}).files.contains(kFile));
  remove_all(source / "run");
  create_directory_symlink(path / "secret/run", source / "run");
  CHECK_THROWS_WITH(reader->read(kFile, 0, 1, {}, {}), says("leads outside"));
}

TEST_CASE_METHOD(Mirrored, "points that the master has too are hidden, also once they were shown") {
  const auto scalar = [](std::string_view tag, std::int64_t step) {
    std::string record;
    events::append_scalar(record, tag, step, 1, 0.5);
    return record;
  };
  EditedCopy edited(state / "edited");
  const auto shown = [&edited] {
    Strings points;
    std::string records = read_file(edited.file());
    REQUIRE(events::scan_records(records).whole_bytes == records.size());
    // An unknown field ends this reader's look at an event, as each of these has one value.
    events::hide_points(records, [&](std::string_view tag, std::int64_t step) {
      points.push_back(std::string(tag) + std::to_string(step));
      return false;
    });
    return points;
  };
  const auto update = [&](const protocol::StoredFrom& stored_from) {
    pass();
    const std::uint64_t before = edited.id();
    edited.update(replica->root() / kFile, replica->files({}).front(), stored_from);
    return edited.id() != before;
  };
  write(source / kFile, scalar("Determined/a", 1) + scalar("Determined/a", 2) + scalar("own", 2) + kOne);
  update({});
  CHECK(shown() == Strings{"Determined/a1", "Determined/a2", "own2"});
  CHECK(update({{"Determined/a", 2}}));
  write(source / kFile, scalar("Determined/a", 3) + scalar("Determined/b", 3), std::ios::app);
  CHECK_FALSE(update({{"Determined/a", 2}}));
  CHECK(shown() == Strings{"Determined/a1", "own2", "Determined/b3"});
  write(source / kFile, scalar("own", 9));
  CHECK(update({{"Determined/a", 2}}));
  CHECK(shown() == Strings{"own9"});
}

TEST_CASE_METHOD(Mirrored, "deleting a folder follows no link") {
  const PathRules rules{{allowed}, state, {.is_agents_own = true}};
  write(allowed / "kept/7/file", "x");
  write(allowed / "c/e/7/trial/file", "x");
  create_directory_symlink(allowed / "kept", allowed / "c/e/7/link");
  create_directory_symlink(allowed / "kept", allowed / "c/e/8");
  create_directory_symlink(allowed / "kept", allowed / "c/linked");
  for (const char* folder : {"c/e/7", "c/e/8", "c/e/9", "none/e/9"}) {
    CHECK(delete_folder(allowed, folder, rules).state == protocol::PathState::Missing);
  }
  CHECK(is_empty(allowed / "c/e"));
  for (const char* folder : {"c/linked/7", "c/../kept", ""})
    CHECK(delete_folder(allowed, folder, rules).state == protocol::PathState::Forbidden);
  CHECK(delete_folder(path, "allowed/kept", rules).state == protocol::PathState::Forbidden);
  CHECK(exists(allowed / "kept/7/file"));
}

}  // namespace tbhub::agent
