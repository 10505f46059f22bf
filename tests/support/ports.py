import socket


def free_port():
    """For a program that cannot be told to pick its own."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
