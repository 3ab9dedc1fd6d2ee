#include "master/web/pages.hpp"

#include "common/http/url.hpp"
#include "master/web/files.hpp"

namespace tbhub::master::web {
namespace {

http::Response document(int status, std::string_view title, std::string_view html, const Place& place) {
  // The policy has no `form-action`, which would also stop a login from leading on to a board's own host.
  const std::string_view policy =
      "default-src 'none'; style-src 'self'; script-src 'self'; connect-src 'self'; img-src 'self'; "
      "base-uri 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";
  return {.status = status,
          .headers = {{"Content-Type", "text/html; charset=utf-8"},
                      {"Cache-Control", "no-store"},
                      {"Referrer-Policy", "same-origin"},
                      {"Content-Security-Policy", std::string(policy)}},
          .body = fmt::format(R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="{}">
<link rel="stylesheet" href="{}">
<title>{}</title>
{}
</html>
)",
                              static_url("icon.svg", place), static_url("style.css", place),
                              escape_html(title), html)};
}

http::Response page(int status, std::string_view title, std::string_view body_html, const Place& place,
                    std::string_view script = "") {
  const std::string script_html = script.empty()
                                      ? ""
                                      : fmt::format(R"(<script src="{}" data-base="{}"></script>)",
                                                    static_url(script, place), escape_html(place.board_path));
  return document(
      status, fmt::format("{} · tbhub", title),
      fmt::format(R"(<main class="card alone"><a class="brand" href="{}">tbhub</a><h1>{}</h1>{}</main>{})",
                  escape_html(place.home), escape_html(title), body_html, script_html),
      place);
}

std::string alert(std::string_view problem) {
  return problem.empty() ? ""
                         : fmt::format(R"(<p class="problem" role="alert">{}</p>)", escape_html(problem));
}

}  // namespace

std::string escape_html(std::string_view text) {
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

Place place_at_master(const http::Request& request, std::string_view board_path) {
  const std::string prefix(request.path_prefix);
  return {prefix + std::string(board_path), prefix + "/static/", prefix + "/"};
}

std::string static_url(std::string_view name, const Place& place) {
  return place.static_path + static_name(name);
}

http::Response login_page(int status, const LoginForm& form, const Place& place) {
  const std::string sign_on =
      form.provider.empty()
          ? ""
          : fmt::format(
                R"(<a class="button primary" id="sign-on" href="{}oidc/sso">Log in with {}</a><p class="quiet or">or with a password</p>)",
                escape_html(place.home), escape_html(form.provider));
  return page(status, "Log in",
              fmt::format(R"({}{}<form method="post">
<label>User name<input name="username" value="{}" autocomplete="username" autocapitalize="none" required{}></label>
<label>Password<input name="password" type="password" autocomplete="current-password"></label>
<button class="primary">Log in</button>
</form>)",
                          alert(form.problem), sign_on, escape_html(form.user_name),
                          sign_on.empty() ? " autofocus" : ""),
              place, sign_on.empty() ? "" : "login.js");
}

http::Response device_page(int status, const User& user, std::string_view problem, const Place& place) {
  return page(status, "Log a terminal in",
              fmt::format(R"({}<p>Enter the code that <code>tbhub login</code> shows in your own terminal.
Whoever has that terminal can then act as <b>{}</b>, so never enter a code that somebody sent you.</p>
<form method="post">
<label>Code<input name="code" autocomplete="off" autocapitalize="characters" spellcheck="false" required autofocus></label>
<button class="primary">Log the terminal in</button>
</form>)",
                          alert(problem), escape_html(user.name)),
              place);
}

http::Response device_confirmed_page(const User& user, const Place& place) {
  return page(200, "The terminal is logged in",
              fmt::format("<p>It now acts as <b>{}</b>. You can close this tab.</p>", escape_html(user.name)),
              place);
}

http::Response redirect_to_login(const http::Request& request) {
  return http::redirect(303, fmt::format("{0}/login?redirect={0}{1}", request.path_prefix,
                                         http::percent_encode(request.target)));
}

http::Response application_page(const Place& place, const ApplicationSettings& settings) {
  std::string html = fmt::format(R"(<link rel="stylesheet" href="{}">)", static_url("ui.css", place));
  // Without preloading, the browser would find the modules one import at a time.
  Strings modules = module_names();
  if (settings.shows_charts) modules.emplace_back("chart.min.js");
  for (const std::string& name : modules)
    html += fmt::format(R"(<link rel="modulepreload" href="{}">)", static_url(name, place));
  html += fmt::format(
      R"(<script type="module" src="{}" data-untouched-ms="{}" data-guests-board="{}" data-wheel="{}"></script>
<body><noscript><p class="card alone">These pages need JavaScript. The <code>tbhub</code> command does not.</p></noscript>)",
      static_url("main.js", place), settings.untouched_timeout / 1ms, escape_html(settings.guests_board_name),
      wheel_name());
  return document(200, "tbhub", html, place);
}

http::Response progress_page(const Board& board, std::string_view step, const Place& place) {
  return page(200, board.name + " is starting",
              fmt::format(R"(<progress aria-label="Starting"></progress><p role="status">{}</p>
<p class="quiet">This page turns into the board by itself.</p>)",
                          escape_html(step)),
              place, "waiting.js");
}

http::Response ended_page(const Board& board, std::string_view cause, bool may_restart, const Place& place) {
  const std::string remedy = may_restart ? fmt::format(R"(<p class="problem" role="status"></p>
<button class="primary" data-action="{}api/v1/tensorboards/{}/restart">Start it again</button>)",
                                                       escape_html(place.home), board.id)
                                         : "<p>Its owner can start it again, at this same link.</p>";
  return page(410, board.name + " has ended", fmt::format("<pre>{}</pre>{}", escape_html(cause), remedy),
              place, may_restart ? "waiting.js" : "");
}

http::Response error_page(const Error& error, const Place& place) {
  const int status = http::error_response(error).status;
  return page(status, status == 404 ? "Not found" : "That did not work",
              fmt::format(R"(<p class="problem">{}</p><p><a href="{}">See your boards</a></p>)",
                          escape_html(error.what()), escape_html(place.home)),
              place);
}

http::Response error_for(const Error& error, const http::Request& request) {
  if (!request.is_navigation() || request.path().starts_with("/api/")) return http::error_response(error);
  return error.code() == Code::Unauthenticated ? redirect_to_login(request)
                                               : error_page(error, place_at_master(request));
}

}  // namespace tbhub::master::web
