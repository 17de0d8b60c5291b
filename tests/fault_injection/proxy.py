"""A TCP proxy that injects faults: it drops connections, or stalls a request half way."""

import re
import socket
import threading
from contextlib import suppress

import psutil

CHECKPOINT = r"PUT \S*/checkpoints/"


class FaultProxy:
    def __init__(self, port):
        self._server = ("127.0.0.1", port)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        self._open_sockets = set()
        self._lock = threading.Lock()
        self.reconnect()
        _start_thread(self._accept_connections)

    def disconnect(self):
        """Drop every connection, and refuse new ones until `reconnect`."""
        self._is_connected = False
        for endpoint in list(self._open_sockets):
            _shut_down(endpoint)

    def reconnect(self):
        self._is_connected = True
        self._stall_rule = None
        self.stalled_process = None
        self.refused_count = 0

    def stall_request(self, request, skip_count=0, sender=lambda process: True):
        """Stall the first request, after `skip_count`, that matches `request` and `sender`."""
        self.stalled_process = None
        self._skip_count = skip_count
        self._stall_rule = (re.compile(request.encode()), sender)

    def drop_stalled_request(self):
        """Close the stalled connection, so that the rest of its request never arrives."""
        for endpoint in self._stalled:
            _shut_down(endpoint)

    def close(self):
        self.disconnect()
        _shut_down(self._listener)

    def _accept_connections(self):
        with suppress(OSError), self._listener:
            while True:
                client = self._listener.accept()[0]
                if self._is_connected:
                    _start_thread(self._forward_connection, client)
                else:
                    self.refused_count += 1
                    client.close()

    def _forward_connection(self, client):
        with suppress(OSError), client, socket.create_connection(self._server) as server:
            for endpoint in (client, server):
                endpoint.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._open_sockets |= {client, server}
            response_thread = _start_thread(_copy_stream, server, client)
            try:
                self._forward_requests(client, server)
            except OSError:
                _shut_down(server)
            response_thread.join()
            self._open_sockets -= {client, server}

    def _forward_requests(self, client, server):
        while data := client.recv(1 << 20):
            if process := self._match_stall_rule(data, client):
                if data.endswith(b"\r\n\r\n"):  # Only the headers so far.
                    server.sendall(data)
                    data = client.recv(1 << 20)
                server.sendall(data[: len(data) // 2])
                self._stalled = (client, server)
                self.stalled_process = process
                return
            server.sendall(data)
        _shut_down(server)

    def _match_stall_rule(self, data, client):
        with self._lock:
            if not (self._stall_rule and self._stall_rule[0].match(data)):
                return None
            addresses = client.getpeername(), client.getsockname()
            (pid,) = (c.pid for c in psutil.net_connections() if (c.laddr, c.raddr) == addresses)
            if not self._stall_rule[1](process := psutil.Process(pid)):
                return None
            self._skip_count -= 1
            if self._skip_count >= 0:
                return None
            self._stall_rule = None
            return process


def _copy_stream(source, target):
    with suppress(OSError):
        while data := source.recv(1 << 20):
            target.sendall(data)
    _shut_down(target)


def _shut_down(endpoint):
    with suppress(OSError):
        endpoint.shutdown(socket.SHUT_RDWR)


def _start_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
