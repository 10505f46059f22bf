"""The service over gRPC and HTTP. gRPC loads only in the processes that serve."""
