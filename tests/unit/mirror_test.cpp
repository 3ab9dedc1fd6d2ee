#include <sys/stat.h>

#include "agent/sync/cache/manifest.hpp"
#include "agent/sync/paths/deletion.hpp"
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

TEST_CASE_METHOD(Mirrored, "anything but growth asks for a reload") {
  write(source / kFile, kOne + kTwo);
  write(source / "run/events.out.tfevents.2", kOne);
  CHECK_FALSE(pass().needs_reload);
  const std::string content = GENERATE(as<std::string>(), kOne, kTwo + kOne + kOne, std::string());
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

TEST_CASE_METHOD(Mirrored, "a corrupt record in the middle is passed on, and looked at again") {
  const std::string filler = frame_record(std::string(20 * kKiB, 'x'));
  std::string corrupt = kTwo;
  corrupt[13] = '?';
  write(source / kFile, filler + corrupt + filler);
  CHECK_THAT(pass().problems, says("the event there is skipped"));
  CHECK((copy(kFile) == filler + corrupt + filler));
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

TEST_CASE_METHOD(Mirrored, "a restarted agent keeps a tree's files until their source has been looked at") {
  write(state / "one", kOne);
  CHECK_FALSE(
      tree->arrange({{kFile, {state / "one", 1}}, {"z/" + kFile, {state / "one", 2}}}, {}).needs_reload);
  restart();
  tree->arrange({}, {"z"});
  CHECK(files() == Strings{"z/" + kFile});
}

TEST_CASE_METHOD(Mirrored, "a longer file that takes the name is compared in full") {
  const std::string filler = frame_record(std::string(20 * kKiB, 'x'));
  write(source / kFile, filler + kOne + filler);
  pass();
  replica->save();
  replace_file(source / kFile, filler + kTwo + filler + kOne, Durability::Cached);
  if (GENERATE(false, true)) restart();
  CHECK(pass().needs_reload);
  CHECK((copy(kFile) == filler + kTwo + filler + kOne));
}

TEST_CASE_METHOD(Mirrored, "after a reboot, only what was not synced to disk is read again") {
  write(source / kFile, kOne + kTwo);
  pass();
  const bool is_synced = GENERATE(false, true);
  replica->close([is_synced] { return is_synced; });
  const std::uint64_t id = replica->files({}).front().id;
  // A power cut can leave a file with its length and its time, but not its bytes.
  const Path cached = replica->root() / kFile;
  const auto time = last_write_time(cached);
  write(cached, kOne + std::string(kTwo.size(), '\0'));
  last_write_time(cached, time);
  const Path manifest = replica->root().parent_path() / "manifest-3";
  write(manifest, "another-boot" + read_file(manifest).substr(boot_id().size()));

  const Copy loaded = load_manifest(manifest.parent_path(), true).front().second;
  CHECK((loaded.id == id) == is_synced);
  CHECK(loaded.bytes == std::ssize(is_synced ? kOne + kTwo : kOne));
}

TEST_CASE_METHOD(TemporaryFolder, "a stored manifest gives back every field, whatever bytes a path holds") {
  const std::string name = "\xff \n\"/events.out.tfevents.1";
  write(files_of(path) / name, kOne);
  const std::string manifest = boot_id() + "\n\"\xff \n\\\"/events.out.tfevents.1\" " +
                               file_version(files_of(path) / name) +
                               R"( 19 2 3 1 40 "stamp" "hash" 1 "/real path" 5 6 1 7)" + "\n";
  write(path / "manifest-3", manifest);
  const Copies copies = load_manifest(path, GENERATE(false, true));
  REQUIRE(copies.size() == 1);
  const Copy& copy = copies.front().second;
  CHECK(copy.version == FileVersion{40, "stamp", "hash", true, "/real path", 5});
  CHECK(std::tie(copy.bytes, copy.corrupt_begin, copy.corrupt_end, copy.id, copy.synced_bytes) ==
        std::tuple(19, 2, 3, 6U, 7));
  CHECK((copy.damaged && copy.is_unchecked));
  remove(path / "manifest-3");
  save_manifest(path, copies);
  CHECK(read_file(path / "manifest-3") == manifest);
}

TEST_CASE_METHOD(TemporaryFolder, "the first release's manifest spares a store's copies any comparison") {
  write(files_of(path) / kFile, kOne);
  const std::string boot = GENERATE(boot_id(), std::string("another-boot"));
  write(path / "manifest-1", boot + "\n\"" + kFile + "\" " + file_version(files_of(path) / kFile) +
                                 R"( 19 0 0 0 19 "17" "hash" 0)" + "\n");
  const FileVersion listed{19, "17", "hash"};
  const Copy copy = load_manifest(path, false).front().second;
  CHECK((copy.id != 0 && copy.bytes == 19));
  CHECK(compare_scope(copy.version, listed) == CompareScope::None);
  // A local file's real path is not recorded there, so its copy stays hidden until it has been compared.
  CHECK(load_manifest(path, true).front().second.version == FileVersion());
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

TEST_CASE_METHOD(Mirrored, "symlinks are followed only within the allowed paths") {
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

TEST_CASE_METHOD(Mirrored, "a folder swapped for a symlink after the listing is not read") {
  write(source / kFile, kOne);
  write(path / "secret" / kFile, kTwo);
  REQUIRE(reader->scan(ScanMode::Full, {{Selection()}}, {}).files.contains(kFile));
  remove_all(source / "run");
  create_directory_symlink(path / "secret/run", source / "run");
  CHECK_THROWS_WITH(reader->read(kFile, 0, 1, {}, {}), says("leads outside"));
}

TEST_CASE_METHOD(Mirrored, "deleting a folder follows no symlink") {
  const PathRules rules{{allowed}, state, {.is_agents_own = true}};
  write(allowed / "kept/7/file", "x");
  write(allowed / "c/e/7/trial/file", "x");
  create_directory_symlink(allowed / "kept", allowed / "c/e/7/link");
  create_directory_symlink(allowed / "kept", allowed / "c/e/8");
  create_directory_symlink(allowed / "kept", allowed / "c/linked");
  for (const char* folder : {"c/e/7", "c/e/8", "c/e/9", "none/e/9"}) {
    CHECK(delete_folder(allowed, folder, rules).state == protocol::PathState::Deleted);
  }
  CHECK(is_empty(allowed / "c/e"));
  for (const char* folder : {"c/linked/7", "c/../kept", ""})
    CHECK(delete_folder(allowed, folder, rules).state == protocol::PathState::Forbidden);
  CHECK(delete_folder(path, "allowed/kept", rules).state == protocol::PathState::Forbidden);
  CHECK(exists(allowed / "kept/7/file"));
}

}  // namespace tbhub::agent
