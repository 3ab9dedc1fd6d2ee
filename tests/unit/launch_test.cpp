#include "master/boards/config/board_config.hpp"
#include "master/boards/config/source_list.hpp"
#include "master/config/values.hpp"
#include "master/core/model/fingerprint.hpp"
#include "master/core/model/permissions.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::master {
namespace {

std::vector<Source> sources_of(const std::string& yaml) {
  return add_sources({}, read_sources(Setting::from_yaml(yaml, "")));
}

Strings names_of(const std::string& yaml) {
  Strings names;
  for (const Source& source : sources_of(yaml)) names.push_back(source.name);
  return names;
}

BoardConfig board_config_of(const std::string& yaml) {
  Strings notes;
  return read_board_config(Setting::from_yaml(yaml, ""), {}, {"/srv/ml/out"}, notes);
}

}  // namespace

TEST_CASE("sources are named by the shortest ending that tells them apart") {
  CHECK(names_of("[/a/b]") == Strings{""});
  CHECK(names_of("[/a/b, /a/b/]") == Strings{""});
  CHECK(names_of("[{uri: /a/b, name: x}]") == Strings{"x"});
  CHECK(names_of("[/m/a/logs, /m/b/logs, /m/c]") == Strings{"a/logs", "b/logs", "c"});
  CHECK(names_of("[/logs, /a/logs]") == Strings{"logs", "a/logs"});
  CHECK(names_of("[/m/a, {uri: /m/b, name: a}]") == Strings{"m/a", "a"});
  CHECK(names_of("[/p/runs, /q/runs/a, /r/a]") == Strings{"p/runs", "runs/a", "r/a"});
}

TEST_CASE("stores and globs are named like paths") {
  CHECK(names_of("['s3://b/logs', 'GCS://b/logs/', /m/logs]") == Strings{"s3/b/logs", "gs/b/logs", "m/logs"});
  CHECK(names_of("['/m/a*/tb', '/m/b*/tb', '/n/*/tb']") == Strings{"a*_tb", "b*_tb", "n"});
  const Source source = sources_of("['s3://b//x/run-?/tb']").front();
  CHECK((source.uri == "s3://b/x" && source.glob == "run-?/tb"));
  CHECK(sources_of("['/m/fold[1]']").front().glob.empty());
}

TEST_CASE("made-up names follow the list as it changes") {
  const std::vector<Source> two = add_sources(sources_of("[/a/tb]"), sources_of("[/b/tb]"));
  CHECK((two[0].name == "a/tb" && two[1].name == "b/tb"));
  CHECK(remove_sources(two, {"a/tb"}).front().name.empty());
  CHECK(add_sources(two, sources_of("[{uri: /b/tb, exclude: x}]")).back().exclude == Strings{"x"});
}

TEST_CASE("bad sources are refused") {
  CHECK_THROWS_WITH(sources_of("['s3://key:hunter2@b/x']"),
                    says("no pattern, port or login") && !says("hunter2"));
  CHECK_THROWS_WITH(sources_of("['s3://*/x']"), says("no pattern"));
  CHECK_THROWS_WITH(sources_of("['ftp://x/y']"), says("the scheme 'ftp://' is not supported"));
  CHECK_THROWS_WITH(sources_of("[runs]"), says("relative"));
  CHECK_THROWS_WITH(sources_of("[{uri: /a, name: x}, {uri: /b, name: x}]"), says("both named 'x'"));
  for (const std::string name : {"..", "a/../../b", "/a", "a/", "."}) {
    CHECK_THROWS_WITH(sources_of("[{uri: /a, name: '" + name + "'}]"), says("cannot name a folder"));
  }
}

TEST_CASE("no spelling of a flag changes TensorBoard's logdir or address") {
  for (const std::string flag :
       {"--logdir=/etc", "--logdir", "--logd=/etc", "-logdir=/etc", "--logdir_spec=a:/etc", "--logdir /etc",
        "--host=0.0.0.0", "--bind_all", "--port=1", "--path_prefix=/x", "--flagfile=f", "--db=x",
        "--extra_data_server_flags=--logdir=/etc", "--grpc_data_provider=x:1"}) {
    CHECK_THROWS_WITH(board_config_of("tensorboard_args: ['" + flag + "']"), says("tbhub decides"));
  }
  const BoardConfig config = board_config_of(
      "tensorboard_args: [--samples_per_plugin, images=9, --window_title, port, --load_fast=false]");
  CHECK(config.tensorboard_args.size() == 5);
}

TEST_CASE("the operator's lists hold") {
  const Policy policy{.allowed_paths = {"/srv/ml"},
                      .writable_paths = {"/srv/ml/out"},
                      .allowed_images = {"example.org/ml/*"},
                      .isolates_boards = true};
  const Permissions permissions(
      policy, std::make_shared<Organisation>(Organisation{{{0, std::make_shared<User>()}}}), {});
  const auto check = [&](const std::string& sources, const std::string& yaml) {
    BoardConfig config = board_config_of(yaml);
    config.pool = "default";
    permissions.require_board(sources_of(sources), config);
  };
  CHECK_NOTHROW(check("[/srv/ml/a]", "environment: {image: 'example.org/ml/tb:1'}"));
  CHECK_NOTHROW(check("[/srv/ml]", "environment: {image: {cpu: 'tbhub-tensorboard:latest'}}"));
  CHECK_THROWS_WITH(check("[/srv/ml/../secret]", ""), says("'/srv/secret' is not allowed"));
  CHECK_THROWS_WITH(check("[/srv/ml2]", ""), says("not allowed"));
  CHECK_THROWS_WITH(check("[/srv/ml]", "environment: {image: example.org/other}"), says("allowed_images"));
  CHECK_THROWS_WITH(check("[/srv/ml]", "environment: {image: example.org/ml/../x}"),
                    says("not an image name"));
  CHECK_THROWS_WITH(check("[/srv/ml]", "resources: {memory: 17G}"), says("max_memory"));
  CHECK_NOTHROW(
      check("[/srv/ml]", "bind_mounts: {host_path: /srv/ml/out/a, container_path: /a, read_only: false}"));
  CHECK_THROWS_WITH(
      check("[/srv/ml]", "bind_mounts: {host_path: /srv/ml/a, container_path: /a, read_only: false}"),
      says("writable_paths"));
  CHECK_THROWS_WITH(check("[/srv/ml]", "bind_mounts: {host_path: /etc, container_path: /a}"),
                    says("'/etc' is not allowed"));
  CHECK_THROWS_WITH(check("[/srv/ml]", "bind_mounts: {host_path: /srv/ml, container_path: /x/../tbhub/logs}"),
                    says("needs '/tbhub/logs' itself"));
  CHECK(board_config_of("bind_mounts: {host_path: /srv/ml/a, container_path: a}").mounts.at(0).read_only);
  CHECK_FALSE(
      board_config_of("bind_mounts: {host_path: /srv/ml/out, container_path: a}").mounts.at(0).read_only);
}

TEST_CASE("a fingerprint follows the owner, sources and config") {
  const Board board{{.owner_id = 1}, sources_of("[/a, /b]")};
  CHECK(fingerprint_of(board) == fingerprint_of({{.id = "x", .owner_id = 1}, sources_of("[/b/, /a]")}));
  CHECK(fingerprint_of(board) != fingerprint_of({{.owner_id = 2}, board.sources}));
  CHECK(fingerprint_of(board) != fingerprint_of({{.owner_id = 1}, board.sources, {.idle_timeout = 0s}}));
}

}  // namespace tbhub::master
