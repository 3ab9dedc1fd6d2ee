#include "common/http/message.hpp"
#include "tests/unit/support.hpp"

namespace tbhub {

TEST_CASE("an error keeps its code and its words on the wire") {
  using enum Code;
  const Code code =
      GENERATE(InvalidArgument, DeadlineExceeded, NotFound, AlreadyExists, PermissionDenied,
               ResourceExhausted, FailedPrecondition, Unimplemented, Internal, Unavailable, Unauthenticated);
  const int status = GENERATE(0, 410);
  const Error received = http::error_of(http::error_response(Error(code, "why"), status));
  CHECK((received.code() == code && std::string(received.what()) == "why"));
}

TEST_CASE("only an error of the API's shape gets the request's ID") {
  const std::string body =
      http::with_request_id(http::error_response(Error(Code::Internal, "why")).body, "r1");
  CHECK(std::string(http::error_of({.status = 500, .body = body}).what()) == "why (request r1)");
  for (const char* other : {"", "<html>", R"({"error": "no"})", R"({"error": {"code": 404}})"})
    CHECK(http::with_request_id(other, "r1") == other);
}

TEST_CASE("a proxy that cannot reach the master is worth another try, and other strangers are not") {
  for (const int status : {502, 503, 504})
    CHECK(http::error_of({.status = status, .body = "<html>"}).code() == Code::Unavailable);
  CHECK(http::error_of({.status = 404, .body = R"({"error": "no"})"}).code() == Code::NotFound);
  CHECK(http::error_of({.status = 500}).code() == Code::Internal);
}

}  // namespace tbhub
