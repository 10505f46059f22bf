"""A grpc.aio server whose Decide does nothing: the most that any Python handler could reach."""

import sys

import grpc
import uvloop

from turnout.v1 import router_pb2, router_pb2_grpc


class Router(router_pb2_grpc.RouterServiceServicer):
    async def Decide(self, request, context):
        return router_pb2.DecideResponse(node=request.node)


async def serve(address: str) -> None:
    server = grpc.aio.server()
    router_pb2_grpc.add_RouterServiceServicer_to_server(Router(), server)
    server.add_insecure_port(address)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    uvloop.run(serve(sys.argv[1]))
