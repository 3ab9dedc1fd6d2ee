#pragma once

#include "agent/index/query/folder_runs.hpp"
#include "agent/index/runs/table.hpp"
#include "agent/index/server/messages.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent::data {

/// A board's runs at one moment. A catalog never changes, so a reply that holds one is consistent.
struct Catalog {
  [[nodiscard]] const RunTable& table() const {
    return lazy_table.get([this] { return RunTable(runs); });
  }

  RunsByName runs;
  Counts counts;
  Completeness completeness;
  /// A client can tell by this time that nothing has changed.
  Time made_at = now();
  Lazy<RunTable> lazy_table;
  /// Keeps alive the memory that the runs point into.
  std::vector<std::shared_ptr<const void>> folders;
};

/// Makes each catalog from the last, reading only the folders that have changed. One thread uses it.
class CatalogBuilder {
 public:
  void add_index(Fd index);
  std::shared_ptr<const Catalog> update(Showing showing);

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
