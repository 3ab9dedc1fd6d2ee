#include "master/web/routes.hpp"

#include "master/web/files.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {
namespace {

http::Response show_application(const Call& call) {
  return web::application_page(web::place_at_master(call.request), {call.policy().untouched_tab_timeout});
}

http::Response get_static_file(const Call& call) {
  return web::static_file(call.parameter, call.request.accepts_gzip());
}

http::Response get_wheel(const Call& call) { return web::wheel_file(call.parameter); }

}  // namespace

RouteTable<WebServices> web_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/", User, Inline, Retry}, show_application},
      {{"GET", "/ui", User, Inline, Retry}, show_application},
      {{"GET", "/ui/{path}", User, Inline, Retry}, show_application},
      {{"GET", "/static/{path}", Open, Inline, Retry}, get_static_file},
      {{"GET", "/python/{name}", Open, Inline, Retry}, get_wheel},
  };
}

}  // namespace tbhub::master
