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
<link rel="stylesheet" href="{3}">
<title>{0} · tbhub</title>
<main><a class="brand" href="{4}">tbhub</a><h1>{0}</h1>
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

http::Response page(int status, std::string_view title, std::string_view body_html, const Place& place = {},
                    std::string_view script = "") {
  // No `form-action`, which would also stop a login from leading on to a board's own host.
  const std::string_view policy =
      "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src data:; "
      "base-uri 'none'; frame-ancestors 'none'";
  const std::string script_html = script.empty()
                                      ? ""
                                      : fmt::format(R"(<script src="{}" data-base="{}"></script>)",
                                                    static_url(script, place), escape(place.board_path));
  return {.status = status,
          .headers = {{"Content-Type", "text/html; charset=utf-8"},
                      {"Cache-Control", "no-store"},
                      {"Referrer-Policy", "same-origin"},
                      {"Content-Security-Policy", std::string(policy)}},
          .body = fmt::format(kPageTemplate, escape(title), body_html, script_html,
                              static_url("style.css", place), escape(place.home))};
}

std::string alert(std::string_view problem) {
  return problem.empty() ? "" : fmt::format(R"(<p class="problem" role="alert">{}</p>)", escape(problem));
}

std::string status_of(const Board& board, const Policy& policy) {
  if (policy.is_asleep(board)) return "asleep";
  return lower(board.exit_reason == ExitReason::None ? to_string(board.current().state)
                                                     : to_string(board.exit_reason));
}

}  // namespace

http::Response static_file(std::string_view name) {
  const std::vector<EmbeddedFile> files = web_files();
  const auto file = std::ranges::find(files, name, &EmbeddedFile::name);
  if (file == files.end()) throw Error(Code::NotFound, "there is no file {}", quote(name));
  return {.headers = {{"Content-Type",
                       name.ends_with(".js") ? "text/javascript; charset=utf-8" : "text/css; charset=utf-8"},
                      {"Cache-Control", "max-age=86400"},
                      {"X-Content-Type-Options", "nosniff"}},
          .body = std::string(file->content)};
}

std::string static_url(std::string_view name, const Place& place) {
  static const std::string edition = [] {
    std::string all;
    for (const EmbeddedFile& file : web_files()) all += file.content;
    return digest(all).substr(0, 12);
  }();
  return fmt::format("{}{}?{}", place.static_path, name, edition);
}

http::Response login_page(int status, const LoginForm& form) {
  const std::string sign_on =
      form.provider.empty()
          ? ""
          : fmt::format(
                R"(<a class="button" id="sign-on" href="/oidc/sso">Log in with {}</a><p class="quiet or">or with a password</p>)",
                escape(form.provider));
  return page(
      status, "Log in",
      fmt::format(R"({}{}<form method="post">
<label>User name<input name="username" value="{}" autocomplete="username" autocapitalize="none" required{}></label>
<label>Password<input name="password" type="password" autocomplete="current-password"></label>
<button>Log in</button>
</form>)",
                  alert(form.problem), sign_on, escape(form.user_name), sign_on.empty() ? " autofocus" : ""),
      {}, sign_on.empty() ? "" : "login.js");
}

http::Response device_page(int status, const User& user, std::string_view problem) {
  return page(status, "Log a terminal in",
              fmt::format(R"({}<p>Enter the code that <code>tbhub login</code> shows in your own terminal.
Whoever has that terminal can then act as <b>{}</b>, so never enter a code that somebody sent you.</p>
<form method="post">
<label>Code<input name="code" autocomplete="off" autocapitalize="characters" spellcheck="false" required autofocus></label>
<button>Log the terminal in</button>
</form>)",
                          alert(problem), escape(user.name)));
}

http::Response device_confirmed_page(const User& user) {
  return page(200, "The terminal is logged in",
              fmt::format("<p>It now acts as <b>{}</b>. You can close this tab.</p>", escape(user.name)));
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

http::Response progress_page(const Board& board, std::string_view step, const Place& place) {
  return page(200, board.name + " is starting",
              fmt::format(R"(<progress aria-label="Starting"></progress><p role="status">{}</p>
<p class="quiet">This page turns into the board by itself.</p>)",
                          escape(step)),
              place, "waiting.js");
}

http::Response ended_page(const Board& board, std::string_view cause, bool may_restart, const Place& place) {
  const std::string remedy = may_restart ? fmt::format(R"(<p class="problem" role="status"></p>
<button data-action="/api/v1/tensorboards/{}/restart">Start it again</button>)",
                                                       board.id)
                                         : "<p>Its owner can start it again, at this same link.</p>";
  return page(410, board.name + " has ended", fmt::format("<pre>{}</pre>{}", escape(cause), remedy), place,
              may_restart ? "waiting.js" : "");
}

http::Response error_page(const Error& error, const Place& place) {
  const int status = http::error_response(error).status;
  return page(status, status == 404 ? "Not found" : "That did not work",
              fmt::format(R"(<p class="problem">{}</p><p><a href="{}">See your boards</a></p>)",
                          escape(error.what()), escape(place.home)),
              place);
}

}  // namespace tbhub::master::web
