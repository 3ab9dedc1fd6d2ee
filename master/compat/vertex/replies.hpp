#pragma once

#include "common/base/json.hpp"
#include "common/http/url.hpp"

/// The forms of Vertex AI's replies. A failure is an `Error` that names the parameter.
namespace tbhub::master::vertex {

/// Returns `projects/P/locations/L` from a route's path.
std::string parent_in(std::string_view path);

/// The page of these resources that `filter`, `orderBy`, `pageSize` and `pageToken` ask for, under `key`.
Json page_of(const std::string& key, std::vector<Json> resources, const http::Query& query);

/// Every operation is done by the time that it is answered.
Json creation_of_tensorboard(Json tensorboard);
Json deletion_in(const std::string& parent);
constexpr std::string_view kCreation = "creation";
constexpr std::string_view kDeletion = "deletion";

}  // namespace tbhub::master::vertex
