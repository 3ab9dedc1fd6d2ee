#include "master/api/handlers.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master::api {

http::Response show_application(const Call& /*call*/) { return web::application_page(); }

http::Response redirect_to_board(const Call& call) {
  // `det` puts the board's description after its ID, slashes and all.
  return http::redirect(
      303,
      fmt::format("/proxy/{}/", http::percent_encode(call.parameter.substr(0, call.parameter.find('/')))));
}

http::Response get_authority(const Call& call) {
  return {.headers = {{"Content-Type", "application/x-pem-file"}, {"Cache-Control", "no-store"}},
          .body = call.master.authority.certificate()};
}

http::Response get_static_file(const Call& call) {
  return web::static_file(call.parameter, call.request.accepts_gzip());
}

http::Response get_shared_asset(const Call& call) {
  return call.master.assets.serve(call.parameter, call.request.accepts_gzip());
}

}  // namespace tbhub::master::api
