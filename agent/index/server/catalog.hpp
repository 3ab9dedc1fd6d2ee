#pragma once

#include "agent/index/query/folder_runs.hpp"
#include "agent/index/server/messages.hpp"

namespace tbhub::agent::data {

/// A board's runs at one moment. A catalog never changes, so a reply that holds one is consistent.
struct Catalog {
  /// The runs are keyed by name.
  std::map<std::string, const Run*, std::less<>> runs;
  Counts counts;
  /// Keeps alive the memory that the runs point into.
  std::vector<std::shared_ptr<const void>> folders;
};

/// Makes each catalog from the last, reading only the folders that have changed. One thread uses it.
class CatalogBuilder {
 public:
  void add_index(Fd index);
  std::shared_ptr<const Catalog> update(Contents contents);

 private:
  class Mapping;
  struct MappedIndex {
    Fd file;
    std::shared_ptr<const Mapping> mapping;
  };
  struct LoadedFolder;

  std::shared_ptr<const LoadedFolder> load_folder(Contents files);

  std::map<std::size_t, MappedIndex> indexes_;
  std::size_t indexes_added_ = 0;
  std::map<std::string, std::shared_ptr<const LoadedFolder>> folders_;
};

}  // namespace tbhub::agent::data
