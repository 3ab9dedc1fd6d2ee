"""The master's proxy beside nginx and HAProxy, in front of one fast server that stands in for a gateway."""

import contextlib
import json
import operator
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median

import psutil

from bench import wait_for
from bench.idle import cpu_seconds
from harness.cluster import Cluster
from harness.postgres import Postgres
from harness.system import STAND_IN_BOARD, free_port, is_listening

THREADS = 2
ROUNDS = 9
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
  listen {address}:{tls} ssl; listen {address}:{plain}; root {folder}/files; open_file_cache max=9;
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
    proxy_pass {scheme}://board; proxy_http_version 1.1; proxy_set_header Connection "";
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
  server board {upstream} {options}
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
        "--duration=2s",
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


def compare(cluster, board, scheme, port):
    upstream = f"{UPSTREAM}:{port}"
    first, second = free_port(), free_port()
    servers = NGINX_PROXY.format(upstream=upstream, port=first, scheme=scheme)
    options = "ssl verify none" if scheme == "https" else ""
    config = HAPROXY.format(threads=THREADS, port=second, upstream=upstream, options=options)
    with contextlib.ExitStack() as stack:
        peer = stack.enter_context(nginx(cluster.folder, "proxy", THREADS, servers))
        other = stack.enter_context(serving("haproxy", "-f", cluster.folder / "haproxy.cfg", config))
        proxies = {
            "nginx": (peer, f"http://127.0.0.1:{first}/"),
            "HAProxy": (other, f"http://127.0.0.1:{second}/"),
            "tbhub": (psutil.Process(cluster.master.process.pid), cluster.url + board.path),
        }
        wait_for(lambda: is_listening(first) and is_listening(second) and board.view("1KiB").ok)
        for size in ("1KiB", "1MiB"):
            rates = {name: [] for name in proxies}
            for _ in range(ROUNDS):
                for name, (process, url) in proxies.items():
                    rates[name].append(requests_per_cpu_second(process, url + size, cluster.api.token))
            # The machine's speed drifts, so each round is compared within itself.
            figures = [
                f"{name} {median(rate):,.0f} ({median(map(operator.truediv, rate, rates['nginx'])):.2f}x)"
                for name, rate in rates.items()
            ]
            print(f"  {scheme} upstream, {size}: " + ", ".join(figures), flush=True)


def lead_to_plain_gateway(postgres, cluster, port):
    """No setting turns the gateway's TLS off, so this edits what the master has stored of the agent."""
    cluster.master.stop()
    cluster.agents["a"].kill()
    change = json.dumps({"gateway_fingerprint": "", "gateway_port": port})
    postgres.sql(cluster.config["db"]["name"], f"UPDATE agents SET info = info || '{change}'")
    cluster.start_master(resource_pools=[{"pool_name": "default", "agent_reconnect_wait": "1h"}])


def main():
    with contextlib.ExitStack() as stack:
        postgres = stack.enter_context(contextlib.closing(Postgres(durable=True)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve()
        cluster = Cluster(postgres, folder, log={"level": "info"}, threads=THREADS)
        stack.callback(cluster.close)
        (folder / "files").mkdir()
        for name, size in SIZES.items():
            (folder / "files" / name).write_bytes(bytes(size))
        tls, plain = free_port(), free_port()
        cluster.add_agent(
            python=str(STAND_IN_BOARD),
            gateway={"listen_address": "127.0.0.1", "port": tls, "advertised_host": UPSTREAM},
        )
        board = cluster.api.launch(cluster.logs).running()
        files = NGINX_FILES.format(address=UPSTREAM, tls=tls, plain=plain, folder=folder)
        stack.enter_context(nginx(folder, "files", 1, files))
        wait_for(lambda: board.view("1KiB").ok)

        measure_slow_clients(cluster, board, psutil.Process(cluster.master.process.pid))
        print(
            f"Requests per CPU-second of the proxy, {THREADS} threads, median of {ROUNDS} interleaved rounds"
        )
        print("With TLS, the targets are 1.0x nginx at 1 KiB and 0.9x at 1 MiB")
        compare(cluster, board, "https", tls)
        lead_to_plain_gateway(postgres, cluster, plain)
        compare(cluster, board, "http", plain)


if __name__ == "__main__":
    main()
