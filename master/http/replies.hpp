#pragma once

#include "common/base/json.hpp"
#include "common/http/message.hpp"
#include "common/http/page.hpp"
#include "master/core/model/task.hpp"

namespace tbhub::master {

http::Response reply(const Json& body);
http::Response empty_reply();

Json time_or_null(const std::optional<Time>& time);
/// Returns a name such as `STATE_RUNNING`.
std::string state_name(AllocationState state);

/// Begins the text of a non-empty `object` with one more member, whose value and closing brace the caller
/// appends. A long value is sent this way because a parsed document takes several times the room of its text.
std::string open_member(const Json& object, std::string_view name);

using http::Page;

/// Replies with the map `rest`, and the page's items under `name`. Only one item at a time is held as JSON,
/// which takes several times the room of its text.
http::Response list_reply(std::string_view name, const Page& page,
                          const std::function<Json(std::size_t index)>& item, Json rest);

inline Error master_busy() {
  return {Code::Unavailable, "the master is busy or stopping; try again shortly"};
}

}  // namespace tbhub::master
