"""A certificate authority for tests, with its files as servers and clients take them."""

import trustme
from cryptography.hazmat.primitives.serialization import (
    Encoding,
    NoEncryption,
    PrivateFormat,
    load_pem_private_key,
)


class Certificates:
    def __init__(self, folder):
        authority = trustme.CA()
        self.ca = folder / "ca.pem"
        authority.cert_pem.write_to_path(self.ca)
        for holder, name in (("server", "127.0.0.1"), ("client", "agent")):
            issued = authority.issue_cert(name)
            issued.cert_chain_pems[0].write_to_path(folder / f"{holder}.pem")
            # PKCS #8, the only form that Java reads.
            key = load_pem_private_key(issued.private_key_pem.bytes(), None)
            pem = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
            (folder / f"{holder}.key").write_bytes(pem)
        self.client = {"client_cert": folder / "client.pem", "client_key": folder / "client.key"}
        self.tls_flags = ["--tls-cert", folder / "server.pem", "--tls-key", folder / "server.key"]
        self.mutual_flags = [*self.tls_flags, "--tls-client-ca", self.ca]


def variables(**access):
    """The arguments of `connect`, as the variables that every client reads."""
    return {f"TURNOUT_{name.upper()}": str(value) for name, value in access.items()}
