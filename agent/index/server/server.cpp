#include "agent/index/server/server.hpp"

#include <unistd.h>

#include "agent/index/child/child.hpp"
#include "agent/index/child/privileges.hpp"
#include "agent/index/server/page_routes.hpp"
#include "agent/index/server/provider_routes.hpp"
#include "common/base/log.hpp"
#include "common/base/mutex.hpp"
#include "common/http/server.hpp"

namespace tbhub::agent::data {
namespace {

constexpr std::size_t kThreads = 4;
constexpr std::size_t kMaxWaitingQueries = 1024;
/// A query may be this large, because the provider may name every run and tag of a board.
constexpr std::size_t kMaxQueryBytes = 64 * kMiB;

class Queries {
 public:
  void publish(std::shared_ptr<const Catalog> catalog) {
    const Lock lock(mutex_);
    catalog_.swap(catalog);
  }

  void submit(http::Request request, const http::Respond& respond) {
    if (workers_.submit([this, request = std::move(request), respond] { respond(answer(request)); })) return;
    respond(http::error_response(Error(Code::ResourceExhausted,
                                       "the board has {} queries waiting, its limit; try again shortly",
                                       kMaxWaitingQueries)));
  }

 private:
  http::Response answer(const http::Request& request) {
    Lock lock(mutex_);
    Reply reply(catalog_);
    lock.unlock();
    try {
      if (answer_provider(request, reply) || answer_page(request, reply))
        return response_with(std::move(reply), request.accepts_gzip(), workers_);
    } catch (const std::exception& error) {
      return http::error_response(Error(Code::Internal, "the data server cannot answer: {}", error.what()));
    }
    // On this response, the gateway sends the request to TensorBoard.
    return http::untouched(Error(Code::Unavailable, "this request is for TensorBoard"));
  }

  Mutex mutex_;
  std::shared_ptr<const Catalog> catalog_ GUARDED_BY(mutex_);
  WorkerPool workers_{kThreads, kMaxWaitingQueries};
};

}  // namespace

void run_data_server() {
  log::configure({.level = log::Level::Error, .color = false});
  const ChildChannel agent = channel_to_agent();
  std::optional<ChildChannel::Message> message = agent.receive();
  if (!message) _exit(0);
  http::Server server(message->attached, 1);
  drop_privileges(Rights::Serve);
  agent.send("");

  Queries queries;
  CatalogBuilder builder;
  for (bool serves = false; (message = agent.receive());) {
    if (message->attached) {
      builder.add_index(std::move(message->attached));
      agent.send("");
      continue;
    }
    const std::shared_ptr<const Catalog> catalog = builder.update(decode_contents(message->bytes));
    queries.publish(catalog);
    agent.send(encode(catalog->counts));
    if (std::exchange(serves, true)) continue;
    server.start([&queries](http::Request& /*request*/) {
      return http::Handle{kMaxQueryBytes, std::bind_front(&Queries::submit, &queries)};
    });
  }
  _exit(0);
}

}  // namespace tbhub::agent::data
