import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** A TCP relay on loopback that holds every byte for half a round trip in each direction. */
export async function startRelay(port: number, roundTripMs: number): Promise<{ port: number; stop(): void }> {
  const forward = (from: Socket, to: Socket): void => {
    from.setNoDelay(true);
    from.on("data", (chunk) => setTimeout(() => to.write(chunk), roundTripMs / 2));
    from.on("close", () => setTimeout(() => to.end(), roundTripMs / 2));
    from.on("error", () => to.destroy());
  };
  const server = createServer((client) => {
    const upstream = connect(port, "127.0.0.1");
    forward(client, upstream);
    forward(upstream, client);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { port: (server.address() as AddressInfo).port, stop: () => void server.close() };
}
