#pragma once

#include <atomic>
#include <stop_token>

#include "agent/mirror/source_reader.hpp"
#include "agent/mirror/sync.hpp"
#include "agent/mirror/tree.hpp"
#include "common/protocol/feed.hpp"

namespace tbhub::agent {

/// Keeps one source's part of a tree in the form that TensorBoard's fast loader reads correctly: the
/// source's own names, a run's files in name order, appended in place, whole checked records only.
/// It stores nothing of its own; after a restart it takes up the tree as it finds it.
class SourceSync final : public Sync {
 public:
  /// `others` are the files and folders of the tree that others keep.
  SourceSync(protocol::SourceSpec source, Strings others, std::unique_ptr<SourceReader> reader, Tree& tree);

  Result pass(const std::stop_token& stop) override;
  [[nodiscard]] bool has_events() const override { return has_events_; }
  /// From the next pass on, leaves out the points that the master has too, so that each shows once.
  void hide(protocol::StoredFrom stored_from);

 private:
  struct Copy {
    /// The source's version when it was last read to its end.
    FileVersion version;
    /// For an event file, a record's end. Unknown for a copy from before a restart.
    std::optional<std::int64_t> bytes = 0;
    std::string problem;
    /// The files that a projector config names.
    Strings assets;
    /// By tag, the last step that it shows of a series which the master may come to have.
    protocol::StoredFrom shown_through;
    /// Of the source's two ends, once the copy has hidden points and so cannot be compared.
    std::optional<std::size_t> source_ends;
    /// It has to be made again, whatever the source holds.
    bool outdated = false;
  };

  [[nodiscard]] std::string in_tree(const std::string& path) const;
  [[nodiscard]] bool belongs_to_another(std::string_view tree_path) const;
  void adopt_tree();
  void add_projector_assets(Listing& listing);
  void drop_vanished(const Listing& listing);
  void update(const std::string& path, const FileVersion& version, const std::stop_token& stop);
  void append_events(const std::string& path, const SourceFile& file, Copy& copy,
                     const std::stop_token& stop);
  void write_records(const Fd& target, std::string_view records, Copy& copy);
  void copy_whole(const std::string& path, const SourceFile& file, Copy& copy, const std::stop_token& stop);
  [[nodiscard]] bool has_later_events(const std::string& path) const;
  [[nodiscard]] protocol::SourceStatus status_after(const Listing& listing) const;

  protocol::SourceSpec source_;
  Strings nested_sources_;
  std::unique_ptr<SourceReader> reader_;
  Tree& tree_;
  std::map<std::string, Copy> copies_;
  std::optional<protocol::StoredFrom> hidden_;
  bool adopted_ = false;
  bool needs_reload_ = false;
  std::int64_t synced_at_us_ = 0;
  std::atomic<bool> has_events_ = false;
};

}  // namespace tbhub::agent
