#include "agent/index/server/catalog.hpp"

#include <sys/mman.h>

#include <set>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent::data {

class CatalogBuilder::Mapping {
 public:
  Mapping(const Fd& file, std::size_t length)
      : length_(length), address_(mmap(nullptr, length, PROT_READ, MAP_SHARED, file.get(), 0)) {
    if (address_ == MAP_FAILED) throw_errno("cannot map an index");
  }
  Mapping(const Mapping&) = delete;
  ~Mapping() { munmap(address_, length_); }

  [[nodiscard]] std::string_view bytes() const { return {static_cast<const char*>(address_), length_}; }

 private:
  std::size_t length_;
  void* address_;
};

struct CatalogBuilder::LoadedFolder {
  Contents files;
  std::set<std::shared_ptr<const Mapping>> mappings;
  std::optional<FolderRuns> folder;
};

void CatalogBuilder::add_index(Fd index) { indexes_[indexes_added_++] = {std::move(index)}; }

std::shared_ptr<const CatalogBuilder::LoadedFolder> CatalogBuilder::load_folder(Contents files) {
  auto read = std::make_shared<LoadedFolder>();
  std::vector<EventFile> event_files;
  for (const ShownFile& file : files) {
    MappedIndex& index = indexes_.at(file.index);
    EventFile& event_file = event_files.emplace_back(EventFile{file.path, file.is_reported});
    std::size_t end = 0;
    for (const Extent& extent : file.segments)
      end = std::max(end, static_cast<std::size_t>(extent.offset + extent.size));
    if (end == 0) continue;
    // The mapping has room to grow, so that an index is mapped only a few times however often it is appended
    // to.
    if (!index.mapping || index.mapping->bytes().size() < end)
      index.mapping = std::make_shared<Mapping>(index.file, 2 * end);
    read->mappings.insert(index.mapping);
    event_file.mapping = index.mapping->bytes();
    for (const Extent& extent : file.segments) {
      try {
        event_file.segments.push_back(read_segment(event_file.mapping.substr(
            static_cast<std::size_t>(extent.offset), static_cast<std::size_t>(extent.size))));
      } catch (const Error&) {
        event_file.segments.push_back({.skipped = 1});
      }
    }
  }
  read->files = std::move(files);
  read->folder.emplace(std::move(event_files));
  return read;
}

std::shared_ptr<const Catalog> CatalogBuilder::update(Showing showing) {
  std::map<std::string, Contents> wanted;
  std::set<std::size_t> used;
  for (ShownFile& file : showing.files) {
    used.insert(file.index);
    const std::string_view folder = folder_of(file.path);
    wanted[folder.empty() ? "." : std::string(folder)].push_back(std::move(file));
  }
  std::erase_if(indexes_, [&used](const auto& index) { return !used.contains(index.first); });
  std::erase_if(folders_, [&wanted](const auto& folder) { return !wanted.contains(folder.first); });

  auto catalog = std::make_shared<Catalog>();
  catalog->completeness = std::move(showing.completeness);
  for (auto& [name, files] : wanted) {
    std::shared_ptr<const LoadedFolder>& read = folders_[name];
    if (!read || read->files != files) read = load_folder(std::move(files));
    catalog->folders.push_back(read);
    const std::size_t source = read->files.front().source;
    catalog->counts.resize(std::max(catalog->counts.size(), source + 1));
    catalog->counts[source].superseded += read->folder->superseded();
    catalog->counts[source].skipped += read->folder->skipped();
    for (const Run& run : read->folder->runs()) {
      // JSON cannot hold a name that is not UTF-8. A made-up name gives way to a real folder's name.
      std::string run_name = (is_utf8(name) ? name : printable(name)) + run.suffix;
      while (run_name != name && (wanted.contains(run_name) || catalog->runs.contains(run_name)))
        run_name += "'";
      catalog->runs.emplace(std::move(run_name), &run);
    }
  }
  return catalog;
}

}  // namespace tbhub::agent::data
