import io.grpc.*;
import io.grpc.stub.MetadataUtils;
import java.io.File;
import java.io.IOException;
import java.util.concurrent.TimeUnit;

/** The connection that the TURNOUT_* variables describe. */
class Connection {
  static Channel open() throws IOException {
    String address = setting("ADDRESS").isEmpty() ? "localhost:50051" : setting("ADDRESS");
    var headers = new Metadata();
    if (!setting("TOKEN").isEmpty()) {
      var key = Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);
      headers.put(key, "Bearer " + setting("TOKEN"));
    }
    return Grpc.newChannelBuilder(address, security(address))
        .intercept(MetadataUtils.newAttachHeadersInterceptor(headers), new AddDeadline())
        .build();
  }

  /** TLS, unless the server is on this machine and no certificate is named. */
  private static ChannelCredentials security(String address) throws IOException {
    String ca = setting("CA");
    String cert = setting("CLIENT_CERT");
    boolean local = address.matches("(localhost|127(\\.\\d+){3}|\\[::1\\]):\\d+");
    if (local && ca.isEmpty() && cert.isEmpty()) {
      return InsecureChannelCredentials.create();
    }
    var tls = TlsChannelCredentials.newBuilder();
    if (!ca.isEmpty()) {
      tls.trustManager(new File(ca));
    }
    if (!cert.isEmpty()) {
      tls.keyManager(new File(cert), new File(setting("CLIENT_KEY")));
    }
    return tls.build();
  }

  private static String setting(String name) {
    return System.getenv().getOrDefault("TURNOUT_" + name, "");
  }

  private static class AddDeadline implements ClientInterceptor {
    @Override
    public <Q, A> ClientCall<Q, A> interceptCall(
        MethodDescriptor<Q, A> method, CallOptions options, Channel next) {
      return next.newCall(method, options.withDeadlineAfter(30, TimeUnit.SECONDS));
    }
  }
}
