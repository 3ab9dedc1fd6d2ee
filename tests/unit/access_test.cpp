#include "common/http/forwarded.hpp"
#include "master/accounts/throttle.hpp"
#include "master/config/config.hpp"
#include "master/core/model/permissions.hpp"
#include "tests/unit/cluster.hpp"

namespace tbhub::master {
namespace {

Config config_of(const std::string& yaml) { return read_config(Setting::from_yaml(yaml, "m.yaml")); }

OrganisationPtr with_ada() {
  const User ada{.id = 7, .name = "ada", .memberships = {{2, {Role::Editor}}}};
  return std::make_shared<Organisation>(
      Organisation{{{7, std::make_shared<User>(ada)}}, {{2, {.id = 2, .name = "lab"}}}});
}

}  // namespace

TEST_CASE("a limit that would hold nobody back stops the start") {
  for (const std::string paths : {"[/srv, {path: /srv/lab, workspaces: lab}]", "[/home, '/home/{user}']",
                                  "[{path: /a, workspaces: [x, y]}, {path: /a/b, workspaces: x}]"}) {
    CHECK_THROWS_WITH(config_of("security: {allowed_paths: " + paths + "}"), says("opens it to more people"));
  }
  CHECK_THROWS_WITH(config_of("security: {allowed_images: ['x/*', {image: 'x/lab/*', workspaces: lab}]}"),
                    says("opens it to more people"));
  CHECK_NOTHROW(config_of("security: {allowed_paths: [{path: /a, workspaces: x}, /a/public]}"));
}

TEST_CASE("a workspace's board reaches only what it names of its owner's own folder") {
  const Policy policy = config_of("security: {allowed_paths: ['/home/{user}', /srv]}").policy;
  const std::vector<Source> sources{{.uri = "/home/ada/runs"}, {.uri = "/srv/a"}};
  CHECK(Permissions(policy, with_ada(), {7}).reach(sources, {}) == Strings{"/home/./ada", "/srv"});
  CHECK(Permissions(policy, with_ada(), {7, 2}).reach(sources, {}) == Strings{"/home/./ada/runs", "/srv"});
}

TEST_CASE("the master's own storage is open only at the folders of a board's experiments") {
  const Policy policy = config_of("checkpoint_storage: {type: shared_fs, host_path: /ckpt}").policy;
  const Permissions permissions(policy, with_ada(), {7});
  const Source own{.uri = "/ckpt/e/1", .experiment_id = 1, .experiment_path = "/ckpt/e/1", .ownership = {7}};
  CHECK_NOTHROW(permissions.require_sources({own}));
  CHECK(permissions.reach({own}, {}) == Strings{"/ckpt/./e/1"});
  CHECK_THROWS_WITH(permissions.require_sources({Source{.uri = "/ckpt/e/2"}}), says("not allowed"));
}

TEST_CASE("an experiment whose owner is unknown is nobody's to see") {
  const Policy policy = config_of("checkpoint_storage: {type: shared_fs, host_path: /ckpt}").policy;
  const Source source{.uri = "/ckpt/e/1", .experiment_id = 1, .experiment_path = "/ckpt/e/1"};
  CHECK_THROWS_WITH(Permissions(policy, with_ada(), {7}).require_sources({source}),
                    says("may not see experiment 1"));
}

TEST_CASE("a retry with more memory stays within the quota") {
  Cluster cluster({.user_quota = {.memory = 6 * kGiB}});
  cluster.connect("a");
  cluster.launch("b");
  cluster.exit("b", protocol::ExitCause::OutOfMemory);
  CHECK(cluster.board("b").exit_reason == ExitReason::OutOfMemory);
}

TEST_CASE("a quota is as full after a restart of the master") {
  Cluster cluster({.user_quota = {.boards = 1}});
  cluster.launch("first");
  cluster.restart_master();
  CHECK_THROWS_WITH(cluster.launch("second"), says("boards_per_user"));
  cluster.apply(event::Delete{"first"});
  CHECK_NOTHROW(cluster.launch("second"));
}

TEST_CASE("a throttle forgives one try with each interval, and honest ones at once") {
  Throttle throttle(2, 30s);
  const Time start = from_micros(1700000000000000);
  throttle.charge("a", start);
  throttle.charge("a", start);
  CHECK_THROWS_WITH(throttle.charge("a", start + 10s), says("in 20s"));
  CHECK_NOTHROW(throttle.charge("b", start + 10s));
  CHECK_NOTHROW(throttle.charge("a", start + 30s));
  throttle.refund("a");
  CHECK_NOTHROW(throttle.charge("a", start + 30s));
  CHECK_THROWS(throttle.charge("a", start + 30s));
}

TEST_CASE("forwarded addresses count only as far back as listed proxies vouch for them") {
  const Config config = config_of("proxy: {trusted_proxies: [10.0.0.0/9, '::1']}");
  const auto client = [&config](const std::string& peer, const std::string& hops) {
    http::Request request{.headers = {{"X-Forwarded-For", hops}}, .peer_address = peer};
    http::apply_forwarded_headers(request, config.trusted_proxies);
    return request.peer_address;
  };
  CHECK(client("10.127.0.1", "192.0.2.1, 192.0.2.2, 10.0.0.2") == "192.0.2.2");
  CHECK(client("10.128.0.1", "192.0.2.1") == "10.128.0.1");
  CHECK(client("::1", "2001:db8::1") == "2001:db8::1");
  CHECK(client("::1", "=cmd") == "::1");
  CHECK(http::rate_limit_key("2001:db8::1") == http::rate_limit_key("2001:db8::2"));
}

}  // namespace tbhub::master
