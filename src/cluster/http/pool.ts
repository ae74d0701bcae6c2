import { TLSSocket } from "node:tls";
import type { Credentials } from "../kubeconfig/target.ts";
import { createDial, type Dialing } from "./dial.ts";
import { http2Wire, USUAL_STREAM_LIMIT } from "./http2.ts";
import type { Wire } from "./wire.ts";

interface Need {
  certificate: Credentials["certificate"];
  watch: boolean;
}

export interface Pool {
  /** Lends a wire for as long as `use` runs. */
  borrow<T>(need: Need, use: (wire: Wire) => Promise<T>): Promise<T>;
  close(): void;
}

interface Line {
  ready: Promise<Wire>;
  wire?: Wire;
  cert?: string;
  watchesOnly: boolean;
  watches: number;
  users: number;
}

/**
 * Keeps one connection, and replaces it when it closes or the client certificate changes. Watches may take a third of
 * its streams; any more get connections of their own, so that they never hold up a request.
 */
export function createPool(dialing: Omit<Dialing, "certificate">): Pool {
  const lines = new Set<Line>();
  /** The fewest streams that the server has allowed, which a new connection has yet to be told. */
  let fewest = Infinity;
  function drop(line: Line): void {
    lines.delete(line);
    line.wire?.retire();
  }
  function lineFor({ certificate, watch }: Need): Line {
    for (const line of lines) {
      fewest = Math.min(fewest, line.wire?.capacity() || fewest);
      const capacity = Math.min(fewest, line.wire?.capacity() ?? USUAL_STREAM_LIMIT);
      if (line.cert !== certificate?.cert || capacity === 0) {
        if (line.users === 0) drop(line);
      } else if (watch ? line.watches + 1 <= capacity / (line.watchesOnly ? 1 : 3) : !line.watchesOnly) {
        return line;
      }
    }
    const ready = openWire({ ...dialing, certificate });
    const line: Line = { ready, cert: certificate?.cert, watchesOnly: watch, watches: 0, users: 0 };
    ready.then(
      (wire) => {
        line.wire = wire;
        if (!lines.has(line)) wire.retire();
      },
      () => drop(line),
    );
    lines.add(line);
    return line;
  }
  return {
    async borrow(need, use) {
      const line = lineFor(need);
      line.users++;
      if (need.watch) line.watches++;
      try {
        return await use(line.wire ?? (await line.ready));
      } finally {
        line.users--;
        if (need.watch) line.watches--;
      }
    },
    close: () => lines.forEach(drop),
  };
}

async function openWire(dialing: Dialing): Promise<Wire> {
  const { origin, host } = new URL(dialing.endpoint.server);
  const dial = createDial(dialing);
  const socket = await dial(["h2", "http/1.1"]);
  if (socket instanceof TLSSocket && socket.alpnProtocol === "h2") return http2Wire(origin, socket);
  return (await import("./http1.ts")).http1Wire(host, socket, () => dial(["http/1.1"]));
}
