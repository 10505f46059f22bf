// The connection that the TURNOUT_* variables describe.

import { readFileSync } from "node:fs";
import { Client, credentials, Metadata, type MethodDefinition } from "@grpc/grpc-js";

const { env } = process;
const address = env.TURNOUT_ADDRESS || "localhost:50051";
const [ca, key, cert] = [env.TURNOUT_CA, env.TURNOUT_CLIENT_KEY, env.TURNOUT_CLIENT_CERT].map(
  (file) => (file ? readFileSync(file) : null),
);

// TLS, unless the server is on this machine and no certificate is named.
const local = /^(localhost|127(\.\d+){3}|\[::1\]):\d+$/.test(address);
const client = new Client(
  address,
  local && !ca && !cert ? credentials.createInsecure() : credentials.createSsl(ca, key, cert),
);

const metadata = new Metadata();
if (env.TURNOUT_TOKEN) metadata.set("authorization", `Bearer ${env.TURNOUT_TOKEN}`);

/** Calls one method of any Turnout service, with a deadline. */
export function call<Request, Response>(
  { path, requestSerialize, responseDeserialize }: MethodDefinition<Request, Response>,
  request: Request,
): Promise<Response> {
  const options = { deadline: Date.now() + 30_000 };
  return new Promise((resolve, reject) =>
    client.makeUnaryRequest(
      path, requestSerialize, responseDeserialize, request, metadata, options,
      (error, response) => (error ? reject(error) : resolve(response!)),
    ),
  );
}
