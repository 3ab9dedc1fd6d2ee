#include "master/web/pages.hpp"

#include "common/base/crypto.hpp"
#include "common/base/embedded.hpp"
#include "common/http/url.hpp"

namespace tbhub::master {
std::vector<EmbeddedFile> web_files();
}

namespace tbhub::master::web {
namespace {

constexpr std::size_t kMaxListedBoards = 200;

constexpr std::string_view kPageTemplate = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<link rel="stylesheet" href="/static/style.css">
<title>{0} · tbhub</title>
<main><a class="brand" href="/">tbhub</a><h1>{0}</h1>
{1}
</main>{2}
</html>
)";

std::string escape(std::string_view text) {
  std::string html;
  for (const char c : text) {
    if (contains(std::string_view("&<>\"'"), c)) {
      html += fmt::format("&#{};", static_cast<int>(c));
    } else {
      html += c;
    }
  }
  return html;
}

http::Response page(int status, std::string_view title, std::string_view body_html,
                    std::string_view script = {}) {
  std::string policy =
      "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; frame-ancestors 'none'";
  std::string script_html;
  if (!script.empty()) {
    const std::string nonce = random_secret();
    policy += fmt::format("; script-src 'nonce-{}'", nonce);
    script_html = fmt::format(R"(<script nonce="{}">{}</script>)", nonce, script);
  }
  return {.status = status,
          .headers = {{"Content-Type", "text/html; charset=utf-8"},
                      {"Cache-Control", "no-store"},
                      {"Referrer-Policy", "same-origin"},
                      {"Content-Security-Policy", policy}},
          .body = fmt::format(kPageTemplate, escape(title), body_html, script_html)};
}

std::string status_of(const Board& board, const Policy& policy) {
  if (policy.is_asleep(board)) return "asleep";
  return lower(board.exit_reason == ExitReason::None ? to_string(board.current().state)
                                                     : to_string(board.exit_reason));
}

}  // namespace

http::Response style_sheet() {
  return {.headers = {{"Content-Type", "text/css; charset=utf-8"}, {"Cache-Control", "max-age=300"}},
          .body = std::string(web_files().front().content)};
}

http::Response login_page(int status, std::string_view user_name, std::string_view problem) {
  const std::string alert =
      problem.empty() ? "" : fmt::format(R"(<p class="problem" role="alert">{}</p>)", escape(problem));
  return page(status, "Log in",
              fmt::format(R"({}<form method="post">
<label>User name<input name="username" value="{}" autocomplete="username" autocapitalize="none" required autofocus></label>
<label>Password<input name="password" type="password" autocomplete="current-password"></label>
<button>Log in</button>
</form>)",
                          alert, escape(user_name)));
}

http::Response redirect_to_login(const http::Request& request) {
  return http::redirect(303, "/login?redirect=" + http::percent_encode(request.target));
}

http::Response home_page(const User& user, const std::vector<const Board*>& boards, const Policy& policy) {
  std::string body = "<p>There are no boards yet. Start one with <code>tbhub start PATH</code>.</p>";
  if (!boards.empty()) {
    body = "<table><tr><th>Board<th>State<th>Owner<th>Shows";
    for (std::size_t i = 0; i < std::min(boards.size(), kMaxListedBoards); ++i) {
      const Board& board = *boards[i];
      body += fmt::format("\n<tr><td><a href=\"/proxy/{}/\">{}</a><td>{}<td>{}<td>{}", board.id,
                          escape(board.name), status_of(board, policy), escape(board.owner_name),
                          escape(board.description()));
    }
    body += "</table>";
  }
  if (boards.size() > kMaxListedBoards) {
    body +=
        fmt::format("<p>These are the newest {}. <code>tbhub list</code> shows all.</p>", kMaxListedBoards);
  }
  body += fmt::format(R"(<form method="post" action="/logout"><button>Log out {}</button></form>)",
                      escape(user.name));
  return page(200, "Boards", body);
}

http::Response progress_page(const Board& board) {
  const Allocation& allocation = board.current();
  std::string step = "Loading the logs";
  if (allocation.state == AllocationState::Queued) step = "Queued: " + board.wait_reason;
  if (allocation.state == AllocationState::Pulling)
    step = "Preparing the image on agent " + allocation.agent_id;
  if (allocation.state == AllocationState::Running)
    step = "Waiting for agent " + allocation.agent_id + " to reconnect";
  return page(
      200, board.name + " is starting",
      fmt::format(R"(<p role="status">{}.</p><p class="quiet">This page turns into the board by itself.</p>)",
                  escape(step)),
      // A meta refresh would only scroll, when the URL has a fragment.
      "setTimeout(() => location.reload(), 300)");
}

http::Response ended_page(const Board& board) {
  return page(
      410, board.name + " has ended",
      fmt::format("<pre>{}</pre><p>To start it again at this address, run <code>tbhub restart {}</code>.</p>",
                  escape(board.exit_message), escape(board.name)));
}

http::Response error_page(const Error& error) {
  const int status = http::error_response(error).status;
  return page(status, status == 404 ? "Not found" : "That did not work",
              fmt::format(R"(<p class="problem">{}</p><p><a href="/">See your boards</a></p>)",
                          escape(error.what())));
}

}  // namespace tbhub::master::web
