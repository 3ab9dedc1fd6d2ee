#!/usr/bin/python3
"""Runs Chromium so that it cannot watch the machine's network addresses.

Chromium fails the requests under way with ERR_NETWORK_CHANGED whenever an address comes or goes, as one does
with every container of another test. It has no flag to stop that, but it carries on without netlink.
"""

import errno
import os
import socket
import sys

import seccomp

rules = seccomp.SyscallFilter(seccomp.ALLOW)
rules.add_rule(seccomp.ERRNO(errno.EAFNOSUPPORT), "socket", seccomp.Arg(0, seccomp.EQ, socket.AF_NETLINK))
rules.load()
os.execvp("chromium-headless-shell", sys.argv)
