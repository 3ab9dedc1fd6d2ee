#include "master/compat/vertex/errors.hpp"

#include <nlohmann/json.hpp>

#include "common/base/json.hpp"

namespace tbhub::master::vertex {

http::Response error_response(const Error& error) {
  http::Response response = http::error_response(error);
  // Google spells a reason such as `NotFound` as `NOT_FOUND`.
  const std::string reason = parse_json(response.body).at("error").at("reason");
  std::string status;
  for (const char letter : reason) {
    if (letter >= 'A' && letter <= 'Z' && !status.empty()) status += '_';
    status += letter;
  }
  response.body =
      dump_json(
          {{"error", {{"code", response.status}, {"message", error.what()}, {"status", upper(status)}}}}) +
      "\n";
  return response;
}

bool is_api_path(std::string_view path) { return path.starts_with("/v1/") || path.starts_with("/v1beta1/"); }

Error missing_route(const http::Request& request) {
  return {Code::Unimplemented,
          "tbhub does not serve {} {}; of Vertex AI's v1 API it has tensorboards with their "
          "experiments, customJobs and trainingPipelines",
          printable(request.method), printable(request.path())};
}

}  // namespace tbhub::master::vertex
