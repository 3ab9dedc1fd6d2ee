"""The master's proxy beside nginx and HAProxy, in front of one fast server that stands in for a gateway."""

import contextlib
import re
import socket
import subprocess
import time
from statistics import median

import psutil

from bench import running_cluster, wait_for
from bench.idle import cpu_seconds
from harness.system import STAND_IN_BOARD, free_port, is_listening

THREADS = 2
ROUNDS = 5
SIZES = {"1KiB": 1 << 10, "1MiB": 1 << 20, "100MB": 100_000_000}
# The agent tells the master that its gateway is here.
UPSTREAM = "127.0.0.2"

NGINX = """
daemon off; user root; worker_processes {workers}; pid {folder}/{name}.pid; error_log stderr;
events {{ worker_connections 4096; }}
http {{
  access_log off; keepalive_requests 100000000;
  client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
  uwsgi_temp_path {folder}; scgi_temp_path {folder};
  {servers}
}}
"""
# It has the gateway's certificate, since the master accepts no other. All proxies get one cipher.
NGINX_FILES = """
server {{
  listen {upstream} ssl; root {folder}/files; open_file_cache max=9;
  ssl_certificate {folder}/state-a/gateway.pem; ssl_certificate_key {folder}/state-a/gateway.pem;
  ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_256_GCM_SHA384;
}}
"""
NGINX_PROXY = """
upstream board {{ server {upstream}; keepalive 128; keepalive_requests 100000000; }}
server {{
  listen 127.0.0.1:{port};
  location / {{
    proxy_ssl_protocols TLSv1.3;
    proxy_pass https://board; proxy_http_version 1.1; proxy_set_header Connection "";
    proxy_buffering off; proxy_buffer_size 64k; proxy_buffers 4 64k;
  }}
}}
"""
HAPROXY = """
global
  nbthread {threads}
  maxconn 1000
  tune.bufsize 65536
listen board
  mode http
  bind 127.0.0.1:{port}
  timeout connect 5s
  timeout client 60s
  timeout server 60s
  http-reuse always
  server board {upstream} ssl verify none
"""


@contextlib.contextmanager
def serving(program, flag, file, config):
    file.write_text(config)
    with subprocess.Popen([f"/usr/sbin/{program}", flag, file], stderr=subprocess.DEVNULL) as process:
        try:
            yield psutil.Process(process.pid)
        finally:
            process.terminate()


def nginx(folder, name, workers, servers):
    config = NGINX.format(folder=folder, name=name, workers=workers, servers=servers)
    return serving("nginx", "-c", folder / f"{name}.conf", config)


def requests_per_cpu_second(process, url, token):
    group = [process, *process.children()]
    before = sum(map(cpu_seconds, group))
    command = [
        "wrk",
        "--threads=1",
        "--connections=32",
        "--duration=3s",
        "--header",
        f"Authorization: Bearer {token}",
        url,
    ]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert "Non-2xx" not in output, output
    return int(re.search(r"(\d+) requests in", output)[1]) / (sum(map(cpu_seconds, group)) - before)


def measure_slow_clients(cluster, board, master):
    before = master.memory_info().rss
    request = (
        f"GET {board.path}100MB HTTP/1.1\r\nHost: hub\r\nAuthorization: Bearer {cluster.api.token}\r\n\r\n"
    )
    with contextlib.ExitStack() as stack:
        clients = [
            stack.enter_context(socket.create_connection(("127.0.0.1", cluster.port))) for _ in range(100)
        ]
        for client in clients:
            client.sendall(request.encode())
        most = before
        for _ in range(100):
            time.sleep(0.1)
            assert all(client.recv(65536) for client in clients)
            most = max(most, master.memory_info().rss)
    print(f"100 slow clients on 100 MB each; the target is 50 MB more: {(most - before) / 1e6:.1f} MB")


def main():
    with running_cluster(threads=THREADS) as cluster, contextlib.ExitStack() as stack:
        folder = cluster.folder
        (folder / "files").mkdir()
        for name, size in SIZES.items():
            (folder / "files" / name).write_bytes(bytes(size))
        gateway = free_port()
        cluster.add_agent(
            python=str(STAND_IN_BOARD),
            gateway={"listen_address": "127.0.0.1", "port": gateway, "advertised_host": UPSTREAM},
        )
        board = cluster.api.launch(cluster.logs).running()
        upstream = f"{UPSTREAM}:{gateway}"
        stack.enter_context(nginx(folder, "files", 1, NGINX_FILES.format(upstream=upstream, folder=folder)))
        first, second = free_port(), free_port()
        haproxy = HAPROXY.format(threads=THREADS, port=second, upstream=upstream)
        master = psutil.Process(cluster.master.process.pid)
        proxies = {
            "nginx": (
                stack.enter_context(
                    nginx(folder, "proxy", THREADS, NGINX_PROXY.format(upstream=upstream, port=first))
                ),
                f"http://127.0.0.1:{first}/",
            ),
            "HAProxy": (
                stack.enter_context(serving("haproxy", "-f", folder / "haproxy.cfg", haproxy)),
                f"http://127.0.0.1:{second}/",
            ),
            "tbhub": (master, cluster.url + board.path),
        }
        wait_for(lambda: is_listening(first) and is_listening(second) and board.view("1KiB").ok)

        measure_slow_clients(cluster, board, master)
        print(
            f"Requests per CPU-second of the proxy, {THREADS} threads, median of {ROUNDS} interleaved rounds"
        )
        for size, target in (("1KiB", 1.1), ("1MiB", 0.9)):
            rates = {name: [] for name in proxies}
            for _ in range(ROUNDS):
                for name, (process, url) in proxies.items():
                    rates[name].append(requests_per_cpu_second(process, url + size, cluster.api.token))
            figures = [
                f"{name} {median(rate):,.0f} ({median(rate) / median(rates['nginx']):.2f}x)"
                for name, rate in rates.items()
            ]
            print(f"  {size}; the target is {target}x nginx: " + ", ".join(figures), flush=True)


if __name__ == "__main__":
    main()
