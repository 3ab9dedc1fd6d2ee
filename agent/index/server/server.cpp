#include "agent/index/server/server.hpp"

#include <unistd.h>

#include "agent/index/child/child.hpp"
#include "agent/index/child/privileges.hpp"
#include "agent/index/server/data_routes.hpp"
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

/// This is a little less than the time after which the gateway gives up on a request.
constexpr Duration kMaxWaitForIndex = 9min;

using DataRoute = void (*)(const http::Query& query, Reply& reply);

DataRoute data_route_of(std::string_view path) {
  if (path == "/runs") return answer_run_table;
  if (path == "/columns") return answer_columns;
  if (path == "/scalars") return answer_export;
  if (path == "/chart") return answer_chart;
  return path == "/summaries" ? answer_summaries : nullptr;
}

http::Response too_many_queries() {
  return http::error_response(Error(Code::ResourceExhausted,
                                    "the board has {} queries waiting, its limit; try again shortly",
                                    kMaxWaitingQueries));
}

class Queries {
 public:
  void publish(std::shared_ptr<const Catalog> catalog) {
    Lock lock(mutex_);
    catalog_.swap(catalog);
    if (!catalog_->completeness.is_complete) return;
    drop_expired();
    std::deque<Held> held = std::exchange(held_, {});
    lock.unlock();
    for (Held& one : held) submit(std::move(one.request), one.respond);
  }

  void submit(http::Request request, const http::Respond& respond) {
    Lock lock(mutex_);
    // TensorBoard's page shows what has come so far, but a ranking or an export from a part would be wrong.
    if (!catalog_->completeness.is_complete && data_route_of(request.path()) != nullptr) {
      drop_expired();
      return held_.size() < kMaxWaitingQueries ? held_.push_back({std::move(request), respond})
                                               : respond(too_many_queries());
    }
    auto work = [this, asked = std::move(request), respond, catalog = catalog_] {
      respond(answer(asked, catalog));
    };
    lock.unlock();
    if (!workers_.submit(std::move(work))) respond(too_many_queries());
  }

 private:
  struct Held {
    http::Request request;
    http::Respond respond;
  };

  void drop_expired() REQUIRES(mutex_) {
    while (!held_.empty() && now() - held_.front().request.received_at > kMaxWaitForIndex) held_.pop_front();
  }

  http::Response answer(const http::Request& request, std::shared_ptr<const Catalog> catalog) {
    Reply reply(std::move(catalog));
    const DataRoute route = data_route_of(request.path());
    try {
      if (route != nullptr) route(http::Query(request.query()), reply);
      if (route != nullptr || answer_provider(request, reply) || answer_page(request, reply))
        return response_with(std::move(reply), request.accepts_gzip(), workers_);
    } catch (const Error& error) {
      return http::error_response(error);
    } catch (const std::exception& error) {
      return http::error_response(Error(Code::Internal, "the data server cannot answer: {}", error.what()));
    }
    // On this response, the gateway sends the request to TensorBoard.
    return http::untouched(Error(Code::Unavailable, "this request is for TensorBoard"));
  }

  Mutex mutex_;
  std::shared_ptr<const Catalog> catalog_ GUARDED_BY(mutex_);
  std::deque<Held> held_ GUARDED_BY(mutex_);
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
    const std::shared_ptr<const Catalog> catalog = builder.update(decode_showing(message->bytes));
    queries.publish(catalog);
    agent.send(encode(catalog->counts));
    if (std::exchange(serves, true)) continue;
    server.start([&queries](http::Request& request) {
      http::Handle plan{kMaxQueryBytes, std::bind_front(&Queries::submit, &queries)};
      if (data_route_of(request.path()) != nullptr)
        plan = {.run = std::move(plan.run), .timeout = kMaxWaitForIndex};
      return plan;
    });
  }
  _exit(0);
}

}  // namespace tbhub::agent::data
