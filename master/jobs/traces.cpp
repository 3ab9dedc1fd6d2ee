// The download of a trace. The master sees no storage, so an agent reads it, a piece at a time.

#include "common/base/crypto.hpp"
#include "common/base/log.hpp"
#include "master/jobs/lookup.hpp"
#include "master/jobs/routes.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kPieceTimeout = 30s;

class TraceStream final : public http::BodyStream, public std::enable_shared_from_this<TraceStream> {
 public:
  /// The first piece is read here, so that a refusal can still be an error response with its cause.
  TraceStream(const JobServices& services, const Call& call, std::string agent_id, protocol::ReadFile order,
              std::int64_t bytes)
      : services_(services),
        caller_(call.caller),
        agent_id_(std::move(agent_id)),
        order_(std::move(order)),
        bytes_(bytes),
        first_(read()) {}

  void next(std::function<void(Piece)> deliver) override {
    if (first_) return deliver(*std::exchange(first_, std::nullopt));
    const bool is_taken =
        services_.downloads.submit({client_of(caller_)}, [self = shared_from_this(), deliver] {
          try {
            deliver(self->read());
          } catch (const Error& error) {
            log::warning("the download of {} broke off: {}", quote(self->order_.path), error.what());
            deliver({.failed = true});
          }
        });
    if (!is_taken) deliver({.failed = true});
  }

 private:
  Piece read() {
    order_.length = std::min(services_.load.piece_bytes(caller_), bytes_ - order_.offset);
    const std::vector<protocol::PathStatus> answers =
        services_.links.ask({{agent_id_, order_}}, kPieceTimeout)[agent_id_].paths;
    if (answers.empty())
      throw Error(Code::Unavailable, "agent {} did not send the trace; try again", agent_id_);
    const std::string where = quote(join_path(order_.root, order_.path));
    if (answers.front().state == protocol::PathState::Missing)
      throw Error(Code::NotFound, "the trace {} has been deleted", where);
    if (answers.front().state != protocol::PathState::File)
      throw Error(Code::FailedPrecondition, "on agent {}, {}", agent_id_, answers.front().message);
    std::string piece = from_base64(answers.front().content);
    if (std::ssize(piece) != order_.length)
      throw Error(Code::FailedPrecondition, "the trace {} has been cut short since it was stored", where);
    order_.offset += order_.length;
    return services_.load.hold_piece(caller_, {std::move(piece), order_.offset == bytes_});
  }

  const JobServices& services_;
  Caller caller_;
  std::string agent_id_;
  protocol::ReadFile order_;
  std::int64_t bytes_;
  std::optional<Piece> first_;
};

/// Returns the agent that wrote the trace, or else any that sees the same files.
std::string reader_of(const Call& call, const std::string& writer_id, const std::string& uri) {
  const AgentPtr writer = call.directory().agent(writer_id);
  // A question about a store carries the store's key, which no disabled agent gets.
  if (writer && writer->connected && (writer->enabled || uri.starts_with('/'))) return writer_id;
  for (const AgentPtr& agent : call.directory().agents()) {
    if (agent->connected && (uri.starts_with('/') ? agent->shares(uri) : agent->enabled)) return agent->id;
  }
  throw Error(Code::FailedPrecondition, "no connected agent sees {}; try again when agent {} is back",
              quote(uri), writer_id);
}

http::Response download_trace(const JobServices& services, const Call& call) {
  const JobPtr job = job_for(call, call.parameter);
  const JobSpec& spec = *job->spec;
  const Capture& capture = capture_of(*job, folder_of(call.item));
  const Permissions permissions = call.permissions(job->ownership());
  for (const protocol::RankCapture& part : capture.ranks) {
    const auto trace = std::ranges::find(part.traces, name_of(call.item), &protocol::TraceFile::name);
    if (trace == part.traces.end()) continue;
    const std::string& writer = job->allocations.at(static_cast<std::size_t>(part.rank)).agent_id;
    protocol::ReadFile order{
        .root = spec.logs.root,
        .path =
            join_path(join_path(spec.logs.folder, protocol::capture_folder(capture.order.id)), trace->name),
        .allowed_paths = permissions.reach(spec),
        .store = permissions.store_for(spec, spec.logs.uri()),
        .account = permissions.account()};
    http::Response response{.stream = std::make_shared<TraceStream>(services, call,
                                                                    reader_of(call, writer, spec.logs.uri()),
                                                                    std::move(order), trace->bytes)};
    response.headers.add("Content-Type", "application/gzip");
    response.headers.add("Content-Disposition", fmt::format(R"(attachment; filename="capture-{}-{}")",
                                                            capture.order.id, trace->name));
    return response;
  }
  throw Error(Code::NotFound, "capture {} has no trace {}", capture.order.id, quote(name_of(call.item)));
}

}  // namespace

RouteTable<JobServices> trace_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/jobs/{id}/traces/{path}", Viewer, AskAgent, Retry}, download_trace},
  };
}

}  // namespace tbhub::master
