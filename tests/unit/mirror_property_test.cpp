// Random operations on a folder, after each of which the tree must hold the folder's events and the index
// cover them. A TensorBoard that was told of no reload must have seen nothing but growth.
#include <random>

#include "common/base/process.hpp"
#include "tests/unit/mirrored.hpp"

namespace tbhub::agent {
namespace {

namespace fs = std::filesystem;
using Contents = std::map<std::string, std::string>;

struct Story : Mirrored {
  explicit Story(unsigned seed) : random(seed) {}

  std::size_t below(std::size_t bound) { return random() % bound; }

  std::string records() {
    std::string bytes;
    for (std::size_t count = 1 + below(4); count > 0; --count) {
      // The payload is random throughout, because a longer file that keeps both ends counts as grown.
      std::string payload(below(4) == 0 ? below(9000) : below(40), ' ');
      std::ranges::generate(payload, [this] { return static_cast<char>(random()); });
      bytes += frame_record(payload);
    }
    return bytes;
  }

  Path any_run() { return source / Strings{"a", "a/b", "a.b", "checkpoints/c", "\xff \n\"d"}[below(5)]; }

  void act() {
    const Path run = any_run();
    const Path file = run / ("events.out.tfevents." + std::to_string(below(3)));
    const std::string old = exists(file) ? read_file(file) : "";
    const std::string whole = old.substr(0, events::scan_records(old).whole_bytes);
    const std::string more = records();
    std::error_code ignored;
    switch (below(12)) {
      case 0:  // a torn tail
        return write(file, whole + more.substr(0, below(more.size())));
      case 1:  // a tail that is wrong for now
        return write(file, whole + std::string(more.size(), '\0'));
      case 2:
        create_directories(run);
        return replace_file(file, whole + more, Durability::Cached);
      case 3:
        return write(file, more);
      case 4:
        return write(file, whole.substr(0, below(whole.size() + 1)));
      case 5:
        remove(file);
        return;
      case 6:
        remove_all(run);
        return;
      case 7:
        return fs::rename(run, any_run(), ignored);
      case 8:
        if (below(2) == 0) replica->save();
        return restart();
      case 9:
        return write(run / "model.ckpt", more);
      default:
        return write(file, whole == old ? more : whole + more,
                     whole == old ? std::ios::app : std::ios::trunc);
    }
  }

  [[nodiscard]] Contents expected() const {
    Contents contents = contents_of(source);
    std::erase_if(contents, [](const auto& entry) { return !events::is_event_file(entry.first); });
    for (auto& [name, bytes] : contents) bytes.resize(events::scan_records(bytes).whole_bytes);
    return contents;
  }

  std::mt19937 random;
};

}  // namespace

TEST_CASE("the tree follows random changes of its source") {
  const auto seeds = static_cast<unsigned>(parse_integer(environment("TBHUB_SEEDS")).value_or(20));
  const bool by_inotify = GENERATE(false, true);
  for (unsigned seed = 0; seed < seeds; ++seed) {
    Story story(seed);
    if (by_inotify) {
      story.watcher = std::make_shared<FileWatcher>();
      story.usual_mode = ScanMode::Changes;
      story.restart();
    }
    Contents loaded;
    for (int step = 0; step < 25; ++step) {
      CAPTURE(by_inotify, seed, step);
      for (std::size_t count = 1 + story.below(3); count > 0; --count) story.act();
      const Contents wanted = story.expected();
      bool reloaded = story.pass().needs_reload;
      for (const Time limit = now() + 10s; contents_of(story.state / "tree") != wanted && now() < limit;) {
        std::this_thread::sleep_for(2ms);
        reloaded = story.pass().needs_reload || reloaded;
      }
      REQUIRE((contents_of(story.state / "tree") == wanted));
      for (const CachedFile& file : story.replica->files({})) REQUIRE(file.indexed.bytes == file.bytes);
      for (const auto& [file, before] : loaded) REQUIRE((reloaded || wanted.at(file).starts_with(before)));
      loaded = wanted;
    }
  }
}

}  // namespace tbhub::agent
