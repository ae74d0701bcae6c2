import { once } from "node:events";
import { request } from "node:http";
import { isIPv4, type Socket } from "node:net";
import { unescape as percentDecode } from "node:querystring";
import { rootCertificates } from "node:tls";
import { hostOf, portOf } from "./address.ts";

/** An https proxy may be vouched for by the system's authorities or by the cluster's. */
export function proxyAuthorities(clusters: string | undefined): string[] | undefined {
  return clusters ? [clusters, ...rootCertificates] : undefined;
}

/** Has the proxy at the other end of `socket` join it to the server. */
export function openTunnel(socket: Socket, proxy: URL, server: URL): Promise<void> {
  return proxy.protocol.startsWith("socks") ? socksTunnel(socket, proxy, server) : httpTunnel(socket, proxy, server);
}

function refusal(message: string): Error {
  return Object.assign(new Error(message), { code: "PROXY_REFUSED" });
}

function httpTunnel(socket: Socket, proxy: URL, server: URL): Promise<void> {
  const path = `${server.hostname}:${portOf(server)}`;
  const login = Buffer.from(percentDecode(`${proxy.username}:${proxy.password}`)).toString("base64");
  const headers = {
    host: path,
    connection: "keep-alive",
    ...(proxy.username && { "proxy-authorization": `Basic ${login}` }),
  };
  return new Promise((resolve, reject) => {
    request({ method: "CONNECT", path, headers, createConnection: () => socket })
      .on("connect", ({ statusCode }) => {
        if (statusCode === 200) resolve();
        else
          reject(refusal(`the proxy answers ${statusCode}${statusCode === 407 ? ", asking for a valid login" : ""}`));
      })
      .on("error", reject)
      .end();
  });
}

const SOCKS = { version: 5, noLogin: 0, login: 2, connect: 1, ipv4: 1, name: 3, ipv6: 4 };

/** RFC 1928, with the login of RFC 1929. The proxy resolves the server's name. */
async function socksTunnel(socket: Socket, proxy: URL, server: URL): Promise<void> {
  async function receive(length: number): Promise<Buffer> {
    for (;;) {
      const bytes: unknown = socket.read(length);
      if (Buffer.isBuffer(bytes) && bytes.length === length) return bytes;
      if (bytes !== null) throw refusal("the proxy hung up");
      await once(socket, "readable");
    }
  }
  function exchange(bytes: number[], length: number): Promise<Buffer> {
    socket.write(Buffer.from(bytes));
    return receive(length);
  }
  const counted = (text: string) => [Buffer.byteLength(text), ...Buffer.from(text)];

  const methods = proxy.username ? [SOCKS.noLogin, SOCKS.login] : [SOCKS.noLogin];
  const [version, method] = await exchange([SOCKS.version, methods.length, ...methods], 2);
  if (version !== SOCKS.version) throw refusal("the proxy does not speak SOCKS5");
  if (method !== SOCKS.noLogin) {
    const login = [1, ...counted(percentDecode(proxy.username)), ...counted(percentDecode(proxy.password))];
    if (method !== SOCKS.login || (await exchange(login, 2))[1] !== 0)
      throw refusal("the proxy asks for a valid login");
  }

  const [host, port] = [hostOf(server), portOf(server)];
  const address = isIPv4(host) ? [SOCKS.ipv4, ...host.split(".").map(Number)] : [SOCKS.name, ...counted(host)];
  const reply = await exchange([SOCKS.version, SOCKS.connect, 0, ...address, port >> 8, port & 0xff], 5);
  if (reply[1] !== 0) throw refusal(`the proxy cannot connect to it (SOCKS reply ${reply[1]})`);
  // The reply ends with an address, whose first byte is already read, and a port.
  await receive(2 + (reply[3] === SOCKS.ipv4 ? 3 : reply[3] === SOCKS.ipv6 ? 15 : reply.readUInt8(4)));
}
