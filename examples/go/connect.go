package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"log"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
)

// connect opens the connection that the TURNOUT_* variables describe.
func connect() *grpc.ClientConn {
	address := cmp.Or(os.Getenv("TURNOUT_ADDRESS"), "localhost:50051")
	return must(grpc.NewClient(address,
		grpc.WithTransportCredentials(security(address)),
		grpc.WithUnaryInterceptor(addDeadlineAndToken)))
}

// security is TLS, unless the server is on this machine and no certificate is named.
func security(address string) credentials.TransportCredentials {
	ca, cert := os.Getenv("TURNOUT_CA"), os.Getenv("TURNOUT_CLIENT_CERT")
	host, _, _ := net.SplitHostPort(address)
	if ca == "" && cert == "" && (host == "localhost" || net.ParseIP(host).IsLoopback()) {
		return insecure.NewCredentials()
	}
	config := &tls.Config{}
	if ca != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(must(os.ReadFile(ca))) {
			log.Fatalln(ca, "holds no PEM certificate")
		}
	}
	if cert != "" {
		pair := must(tls.LoadX509KeyPair(cert, os.Getenv("TURNOUT_CLIENT_KEY")))
		config.Certificates = []tls.Certificate{pair}
	}
	return credentials.NewTLS(config)
}

func addDeadlineAndToken(ctx context.Context, method string, request, reply any,
	connection *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	if token := os.Getenv("TURNOUT_TOKEN"); token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	return invoke(ctx, method, request, reply, connection, options...)
}
