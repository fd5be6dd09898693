"""A gRPC proxy that keeps the bytes of each message that one collector sends."""

import contextlib
from concurrent import futures

import grpc

from streams import SYNC


@contextlib.contextmanager
def start(server, messages):
    """Yields the address for the collector, and appends to `messages`."""

    def keep(requests):
        for request in requests:
            messages.append(request)
            yield request

    def forward(requests, context):
        assert not messages, "the collector connected twice"
        metadata = [pair for pair in context.invocation_metadata() if pair.key == "authorization"]
        with contextlib.suppress(grpc.RpcError):
            yield from channel.stream_stream(SYNC)(keep(requests), metadata=metadata)

    _, service, method = SYNC.split("/")
    handlers = {method: grpc.stream_stream_rpc_method_handler(forward)}
    proxy = grpc.server(futures.ThreadPoolExecutor(1))
    proxy.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])
    port = proxy.add_insecure_port("127.0.0.1:0")
    with grpc.insecure_channel(server, [("grpc.enable_http_proxy", 0)]) as channel:
        proxy.start()
        try:
            yield f"127.0.0.1:{port}"
        finally:
            proxy.stop(0).wait()
