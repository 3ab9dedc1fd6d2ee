#pragma once

#include "common/base/setting.hpp"

namespace tbhub::master {

/// What a viewer has chosen on a board's page or on its page of runs. Both keep that in their address.
struct SharedView {
  bool is_of_runs = false;
  /// The query has no `?`, and the fragment has its `#`. Both are safe in a URL.
  std::string query;
  std::string fragment;
};

/// Reads the address of such a page, or its end from the `?` or `#` on. An absent setting gives the usual
/// view.
SharedView read_view(const Setting& address);
/// Returns the query without the fields by which a share link names its board and its key.
std::string view_in_query(std::string_view query);

}  // namespace tbhub::master
