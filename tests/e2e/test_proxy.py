"""HTTP through the master and the gateway."""

import hashlib
import http.client
import json
import os
import socket
import threading

import psutil
import pytest
import requests

from harness.system import wait_for

pytestmark = [pytest.mark.tsan, pytest.mark.asan_short]


@pytest.fixture
def board(quick_cluster):
    return quick_cluster.api.launch(quick_cluster.logs).running()


@pytest.fixture
def wire(quick_cluster):
    with socket.create_connection(("127.0.0.1", quick_cluster.port), timeout=30) as connection:
        yield connection


def head(board, path, *headers, method="GET", version="1.1"):
    lines = [
        f"{method} {board.path}{path} HTTP/{version}",
        "Host: hub",
        f"Authorization: Bearer {board.api.token}",
    ]
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def read_until(wire, end):
    data = b""
    while not data.endswith(end):
        byte = wire.recv(1)
        assert byte, data
        data += byte
    return data


def read_response(wire, method="GET"):
    response = http.client.HTTPResponse(wire, method=method)
    response.begin()
    return response, response.read()


def test_the_board_sees_its_own_path_and_no_credentials(board, wire):
    hops = [
        "Connection: X-Hop, Tbhub-Allocation",
        "X-Hop: 1",
        "Keep-Alive: 5",
        "TE: trailers",
        "Proxy-Authorization: x",
    ]
    others = [
        f"Cookie: a=1; auth={board.api.token}",
        "X-Forwarded-For: 192.0.2.1",
        "Tbhub-Allocation: other.1",
        "X-Kept: 1",
    ]
    wire.sendall(head(board, "request/a%2Fb?c=%20d", *hops, *others))
    seen = json.loads(read_response(wire)[1])
    assert seen["target"] == "/request/a%2Fb?c=%20d"
    assert dict(seen["headers"]) == {
        "Host": "hub",
        "Cookie": "a=1",
        "X-Forwarded-For": "127.0.0.1",
        "X-Kept": "1",
    }


def test_a_response_loses_its_cookies_and_stays_within_the_board(board):
    response = board.view("hops")
    assert response.headers["Location"] == f"{board.path}elsewhere"
    assert {"Set-Cookie", "Keep-Alive", "X-Hop", "X-Kept"} & set(response.headers) == {"X-Kept"}


def test_the_missing_slash_is_added(board):
    response = board.api.raw("GET", board.path[:-1] + "?a=1")
    assert (response.status_code, response.headers["Location"]) == (308, board.path + "?a=1")


def test_one_connection_carries_every_kind_of_request(quick_cluster, board, wire):
    def to_gateway():
        gateway = {
            c.laddr
            for c in psutil.Process(quick_cluster.agents["a"].process.pid).net_connections()
            if not c.raddr
        }
        return [
            c.laddr
            for c in psutil.Process(quick_cluster.master.process.pid).net_connections()
            if c.raddr in gateway
        ]

    wire.sendall(head(board, "request", method="HEAD"))
    response, body = read_response(wire, "HEAD")
    assert int(response.headers["Content-Length"]) > 0 and body == b""
    first = to_gateway()

    wire.sendall(head(board, "range", "Range: bytes=2-4"))
    response, body = read_response(wire)
    assert (response.status, response.headers["Content-Range"], body) == (206, "bytes 2-4/10", b"234")
    wire.sendall(head(board, "unframed"))
    assert read_response(wire)[1] == b"until the end"
    wire.sendall(head(board, "echo", "Content-Length: 5", method="POST") + b"hello")
    assert read_response(wire)[1] == b"hello"
    wire.sendall(
        head(board, "echo", "Transfer-Encoding: chunked", method="POST")
        + b"1;x=y\r\na\r\n2\r\nbc\r\n0\r\nT: 1\r\n\r\n"
    )
    assert read_response(wire)[1] == b"abc"
    assert len(first) == 1 and to_gateway() == first


def test_pipelined_requests_are_answered_in_order(board, wire):
    wire.sendall(head(board, "range", "Range: bytes=1-1") + head(board, "range", "Range: bytes=7-7"))
    for digit in (b"1", b"7"):
        read_until(wire, b"\r\n\r\n")
        assert wire.recv(1) == digit


def test_a_head_that_comes_in_pieces_is_passed_on_whole(board, wire):
    for _ in range(4):
        wire.sendall(head(board, "trickle"))
        response, body = read_response(wire)
        assert (response.headers["X-First"], response.headers["X-Folded"], body) == (
            "one",
            "two lines",
            b"body",
        )


def test_a_script_that_closes_its_end_with_its_request_sees_ours_close(board, wire):
    wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)  # so that both arrive at once
    wire.sendall(head(board, "range", "Range: bytes=1-3"))
    wire.shutdown(socket.SHUT_WR)
    assert wire.makefile("rb").read().endswith(b"\r\n\r\n123")


def test_http_1_0_gets_no_chunks(board, wire):
    wire.sendall(head(board, "unframed", version="1.0"))
    assert wire.makefile("rb").read().endswith(b"Connection: close\r\n\r\nuntil the end")


def test_bodies_flow_both_ways_at_once(board, wire):
    wire.sendall(head(board, "echo", "Transfer-Encoding: chunked", "Expect: 100-continue", method="POST"))
    assert read_until(wire, b"\r\n\r\n").startswith(b"HTTP/1.1 100")
    for word in (b"ping", b"pong"):
        wire.sendall(b"4\r\n" + word + b"\r\n")
        read_until(wire, word)
    wire.sendall(b"0\r\n\r\n")
    assert read_until(wire, b"0\r\n\r\n") == b"\r\n0\r\n\r\n"


def test_a_large_body_comes_back_whole(board, wire):
    body = os.urandom(30 << 20)
    request = head(board, "echo", f"Content-Length: {len(body)}", method="POST") + body
    threading.Thread(target=wire.sendall, args=[request], daemon=True).start()
    assert hash(read_response(wire)[1]) == hash(body)


def test_a_slow_client_slows_the_board_down(board, wire):
    wire.sendall(head(board, "flood"))
    sent = [0]

    def has_stalled():
        sent.append(board.view("progress").json()["sent"])
        return sent[-1] > 0 and sent[-5:] == [sent[-1]] * 5

    wait_for(has_stalled)
    assert sent[-1] < 100 << 20  # the kernel's buffers, of a gigabyte


def test_an_upgrade_becomes_a_tunnel(board, wire):
    wire.sendall(head(board, "upgrade", "Connection: Upgrade", "Upgrade: websocket") + b"early.")
    assert b"Upgrade: websocket" in read_until(wire, b"\r\n\r\n")
    assert read_until(wire, b".") == b"EARLY."
    wire.sendall(b"last.")
    wire.shutdown(socket.SHUT_WR)
    assert wire.makefile("rb").read() == b"LAST."


def test_an_early_answer_reaches_a_client_that_is_still_sending(board, wire):
    wire.sendall(head(board, "refuse", "Content-Length: 1000000", method="POST") + b"part")
    response, body = read_response(wire)
    assert (response.status, body, response.headers["Connection"]) == (413, b"too large", "close")


def test_a_board_that_breaks_off_is_not_passed_off_as_whole(board):
    with pytest.raises(requests.exceptions.ChunkedEncodingError):
        board.view("broken")
    assert board.view("garbage").status_code == 502
    assert board.view("request").ok


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        (["Content-Length: 3", "Transfer-Encoding: chunked"], b"0\r\n\r\n", 400),
        (["Content-Length: 3", "Content-Length: 4"], b"abcd", 400),
        (["Transfer-Encoding: gzip"], b"", 400),
        (["Transfer-Encoding: chunked"], b"zz\r\n", 400),
        (["Bad Name: 1"], b"", 400),
        (["X-Large: " + "x" * 40000], b"", 431),
        ([f"X-{index}: 1" for index in range(300)], b"", 431),
    ],
    ids=range(7),
)
def test_malformed_http_is_refused_in_the_error_shape(board, wire, headers, body, status):
    wire.sendall(head(board, "echo", *headers, method="POST") + body)
    response, text = read_response(wire)
    assert (response.status, json.loads(text)["error"]["reason"]) == (status, "InvalidArgument")
    assert response.headers["Connection"] == "close"


def test_a_board_cannot_change_what_another_boards_viewers_get(quick_cluster, board):
    """The stand-in serves whatever `X-Content` says."""
    other = quick_cluster.api.launch(quick_cluster.logs).running()
    path = hashlib.blake2b(b"honest()", digest_size=32).hexdigest() + "/index.js"
    shared = "/static/tensorboard/" + path

    def ask(which, content):
        return which.view("_tbhub/assets/" + path, headers={"X-Content": content})

    assert ask(other, "forged()").text == "forged()"
    assert quick_cluster.api.raw("GET", shared).status_code == 404
    assert ask(board, "honest()").headers["Location"] == shared
    assert ask(other, "forged()").headers["Location"] == shared
    for coding in ("gzip", "identity", "gzip;q=0"):
        response = quick_cluster.api.raw("GET", shared, headers={"Accept-Encoding": coding})
        assert response.text == "honest()" and "immutable" in response.headers["Cache-Control"]
        assert ("Content-Encoding" in response.headers) == (coding == "gzip")
    assert quick_cluster.api.raw("GET", shared.replace(".js", ".html")).status_code == 404
