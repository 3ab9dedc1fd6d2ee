#include "master/api/handlers.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master::api {

http::Response show_home_page(const Call& call) {
  const std::vector<BoardPtr> views = call.visible_boards();
  std::vector<const Board*> boards;
  boards.reserve(views.size());
  for (const BoardPtr& view : views) boards.push_back(view.get());
  return web::home_page(call.user(), boards, call.policy());
}

http::Response redirect_to_board(const Call& call) {
  // `det` puts the board's description after its ID, slashes and all.
  return http::redirect(
      303,
      fmt::format("/proxy/{}/", http::percent_encode(call.parameter.substr(0, call.parameter.find('/')))));
}

http::Response get_static_file(const Call& call) { return web::static_file(call.parameter); }

http::Response get_shared_asset(const Call& call) {
  return call.master.assets.serve(call.parameter, call.request.accepts_gzip());
}

}  // namespace tbhub::master::api
