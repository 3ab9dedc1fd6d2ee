#include "master/proxy/frames.hpp"

#include <boost/algorithm/string/erase.hpp>

namespace tbhub::master {
namespace {

/// The master's own pages forbid all frames. A relayed response may have the headers already.
http::Response with_frame_headers(http::Response response, const http::Headers& added) {
  for (http::Header& header : response.headers) {
    if (http::is_named(header, "Content-Security-Policy"))
      boost::erase_first(header.value, "frame-ancestors 'none'; ");
  }
  for (const http::Header& header : added) {
    if (!http::is_named(header, "Content-Security-Policy")) response.headers.remove(header.name);
    response.headers.push_back(header);
  }
  return response;
}

}  // namespace

FrameRules::FrameRules(const SiteConfig& site)
    : for_anybody_{{"Content-Security-Policy", "sandbox allow-scripts allow-downloads allow-popups"},
                   {"Access-Control-Allow-Origin", "*"},
                   {"Referrer-Policy", "no-referrer"}},
      for_listed_(for_anybody_) {
  for_listed_.add("Content-Security-Policy", "frame-ancestors 'self' " + join(site.frame_ancestors, " "));
}

http::Action FrameRules::embedded(http::Action action, bool is_for_listed_ancestors) const {
  const http::Headers* added = is_for_listed_ancestors ? &for_listed_ : &for_anybody_;
  if (auto* response = std::get_if<http::Response>(&action))
    return with_frame_headers(std::move(*response), *added);
  auto* relay = std::get_if<http::Relay>(&action);
  if (relay == nullptr) return action;
  relay->response_headers = added;
  if (!relay->buffering.run) return action;
  relay->buffering.run = [added, run = std::move(relay->buffering.run)](http::Response whole,
                                                                        const http::Respond& respond) {
    run(std::move(whole), [added, respond](http::Response finished) {
      respond(with_frame_headers(std::move(finished), *added));
    });
  };
  return action;
}

http::Response FrameRules::answer_preflight(const http::Request& request) const {
  return with_frame_headers({.headers = {{"Access-Control-Allow-Headers",
                                          std::string(request.headers.get("Access-Control-Request-Headers"))},
                                         {"Access-Control-Max-Age", "7200"}}},
                            for_anybody_);
}

}  // namespace tbhub::master
