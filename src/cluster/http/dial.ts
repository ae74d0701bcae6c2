import { once } from "node:events";
import { connect as connectTcp, isIP, type Socket } from "node:net";
import { type ConnectionOptions, checkServerIdentity, connect as connectTls, createSecureContext } from "node:tls";
import { LeadlineError } from "../../object/problem.ts";
import { codeOf } from "../kubeconfig/files.ts";
import type { Credentials, Endpoint } from "../kubeconfig/target.ts";
import { hostOf, portOf } from "./address.ts";

export interface Dialing {
  endpoint: Endpoint;
  certificate: Credentials["certificate"];
  milliseconds: number;
  signal: AbortSignal;
}

/** A connection to the server, through its proxy if it has one, and verified if it speaks TLS. */
export async function dial(
  { endpoint, certificate, milliseconds, signal }: Dialing,
  protocols: string[],
): Promise<Socket> {
  signal.throwIfAborted();
  const { proxy } = endpoint;
  const server = new URL(endpoint.server);
  const secureContext = server.protocol === "https:" ? contextFor(endpoint, certificate) : undefined;

  let socket = connectTcp({ host: hostOf(proxy ?? server), port: portOf(proxy ?? server), noDelay: true });
  async function secure(name: string, options: ConnectionOptions): Promise<void> {
    socket = connectTls({
      ...options,
      socket,
      servername: isIP(name) ? undefined : name,
      checkServerIdentity: (_, presented) => checkServerIdentity(name, presented),
    }).on("error", ignore);
    await once(socket, "secureConnect");
  }
  const giveUp = () => socket.destroy(Object.assign(new Error("No connection in time"), { code: "ETIMEDOUT" }));
  const timer = setTimeout(giveUp, milliseconds);
  signal.addEventListener("abort", giveUp);
  try {
    await once(socket.on("error", ignore), "connect");
    if (proxy) {
      // A proxy that is the server's own gateway may have a certificate of the cluster's authority, as kubectl allows.
      const trust = { ca: endpoint.authority, rejectUnauthorized: !endpoint.insecure };
      if (proxy.protocol === "https:") await secure(hostOf(proxy), (await import("./tunnel.ts")).proxyTrust(trust));
      await (await import("./tunnel.ts")).openTunnel(socket, proxy, server);
    }
    if (secureContext) {
      const options = { secureContext, ALPNProtocols: protocols, rejectUnauthorized: !endpoint.insecure };
      await secure(endpoint.serverName ?? hostOf(server), options);
    }
    return socket;
  } catch (error) {
    socket.destroy();
    throw error;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", giveUp);
  }
}

/** Whoever is using a socket hears of its errors. One between two users must not end the process. */
function ignore(): void {}

function contextFor({ authority }: Endpoint, certificate: Credentials["certificate"]) {
  try {
    // Go trusts any certificate that it is given, where OpenSSL by default wants a chain up to a root.
    const options = { ca: authority, allowPartialTrustChain: authority !== undefined, ...certificate };
    return createSecureContext(options);
  } catch (error) {
    const message = `The client certificate or its key is damaged, or they do not belong together (${codeOf(error)}).`;
    throw new LeadlineError({ code: "credentials", message });
  }
}
