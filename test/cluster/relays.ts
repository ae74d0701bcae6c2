/** Proxies on loopback. Whatever a client asks them for, they connect it to one given port there. */
import { once } from "node:events";
import { createServer as createHttp, type IncomingMessage } from "node:http";
import { createServer as createHttps } from "node:https";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import type { Duplex } from "node:stream";
import { onTestFinished } from "vitest";

export interface Relay {
  port: number;
  /** Each `host:port` that was asked for. */
  asked: string[];
}

/** Listens on a free port until the test ends. */
export async function listen(server: Server): Promise<number> {
  server.on("connection", (socket) => {
    socket.on("error", () => {});
    server.once("finished", () => socket.destroy());
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().emit("finished"));
  return (server.address() as AddressInfo).port;
}

function join(client: Duplex, port: number): void {
  const upstream = connect(port, "127.0.0.1").on("error", () => client.destroy());
  client
    .on("error", () => {})
    .on("close", () => upstream.destroy())
    .pipe(upstream)
    .pipe(client);
}

export async function connectRelay(to: number, login: string, tls?: { cert: string; key: string }): Promise<Relay> {
  const asked: string[] = [];
  const server = tls ? createHttps(tls) : createHttp();
  server.on("connect", ({ url = "", headers }: IncomingMessage, client: Duplex) => {
    if (headers["proxy-authorization"] !== `Basic ${btoa(login)}`) return void client.end("HTTP/1.1 407 No\r\n\r\n");
    asked.push(url);
    client.write("HTTP/1.1 200 OK\r\n\r\n");
    join(client, to);
  });
  return { port: await listen(server), asked };
}

export async function socksRelay(to: number, login: string): Promise<Relay> {
  const asked: string[] = [];
  async function serve(client: Socket): Promise<void> {
    const next = async () => ((await once(client, "data")) as [Buffer])[0];
    await next();
    client.write(Buffer.of(5, 2));
    const given = await next();
    const end = 2 + given.readUInt8(1);
    if (`${given.toString("utf8", 2, end)}:${given.toString("utf8", end + 1)}` !== login)
      return void client.end(Buffer.of(1, 1));
    client.write(Buffer.of(1, 0));
    const request = await next();
    asked.push(`${request.toString("utf8", 5, request.length - 2)}:${request.readUInt16BE(request.length - 2)}`);
    client.write(Buffer.of(5, 0, 0, 1, 0, 0, 0, 0, 0, 0));
    join(client, to);
  }
  return { port: await listen(createServer((client) => void serve(client).catch(() => {}))), asked };
}
