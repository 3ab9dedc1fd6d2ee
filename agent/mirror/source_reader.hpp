#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "common/base/text.hpp"

namespace tbhub::agent {

struct FileVersion {
  std::int64_t size = -1;
  /// Differs after any change that the store can tell of.
  std::string stamp;
  bool operator==(const FileVersion&) const = default;
};

struct Listing {
  /// By path within the source, so a run's files are in name order.
  std::map<std::string, FileVersion> files;
  /// Files and folders that are there but could not be looked at, each with the reason.
  std::map<std::string, std::string> problems;
  bool exists = true;
  bool has_other_files = false;
};

class SourceFile {
 public:
  virtual ~SourceFile() = default;
  [[nodiscard]] virtual FileVersion version() const = 0;
  /// Fewer bytes than asked for only at the end of the file.
  [[nodiscard]] virtual std::string read(std::int64_t offset, std::size_t length) const = 0;
};

/// A place that holds event files. Calls may block for long, and throw errors written for the board's owner.
class SourceReader {
 public:
  using Filter = std::function<bool(std::string_view path)>;
  virtual ~SourceReader() = default;
  virtual Listing list(const Filter& wanted) = 0;
  /// Null if the file is gone.
  virtual std::unique_ptr<SourceFile> open(const std::string& path) = 0;
};

}  // namespace tbhub::agent
