import { TLSSocket } from "node:tls";
import type { Credentials } from "../kubeconfig/target.ts";
import { type Dialing, dial } from "./dial.ts";
import { http2Wire, USUAL_STREAM_LIMIT } from "./http2.ts";
import type { Wire } from "./wire.ts";

export interface Pool {
  /** Lends a wire with room for one more request, for as long as `use` runs. */
  borrow<T>(certificate: Credentials["certificate"], use: (wire: Wire) => Promise<T>): Promise<T>;
  close(): void;
}

interface Line {
  ready: Promise<Wire>;
  wire?: Wire;
  cert?: string;
  users: number;
}

/** Keeps one connection, and opens another only when that is closing, or full of watches. */
export function createPool(dialing: Omit<Dialing, "certificate">): Pool {
  const lines = new Set<Line>();
  const capacityOf = ({ wire }: Line) => wire?.capacity() ?? USUAL_STREAM_LIMIT;
  function drop(line: Line): void {
    lines.delete(line);
    line.wire?.retire();
  }
  function lineFor(certificate: Credentials["certificate"]): Line {
    for (const line of lines) {
      const current = line.cert === certificate?.cert && capacityOf(line) > 0;
      if (current && line.users < capacityOf(line)) return line;
      if (!current && line.users === 0) drop(line);
    }
    const line: Line = { ready: openWire({ ...dialing, certificate }), cert: certificate?.cert, users: 0 };
    line.ready.then(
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
    async borrow(certificate, use) {
      const line = lineFor(certificate);
      line.users++;
      try {
        return await use(line.wire ?? (await line.ready));
      } finally {
        line.users--;
      }
    },
    close: () => lines.forEach(drop),
  };
}

async function openWire(dialing: Dialing): Promise<Wire> {
  const { origin, host } = new URL(dialing.endpoint.server);
  const socket = await dial(dialing, ["h2", "http/1.1"]);
  if (socket instanceof TLSSocket && socket.alpnProtocol === "h2") return http2Wire(origin, socket);
  return (await import("./http1.ts")).http1Wire(host, socket, () => dial(dialing, ["http/1.1"]));
}
