import { BlockList, isIP } from "node:net";
import { LeadlineError } from "../../object/problem.ts";
import { hostOf, isLoopback, portOf } from "./address.ts";

export function parseProxy(text: string): URL | undefined {
  const url = URL.parse(text);
  return url?.hostname && /^(https?|socks5h?):$/.test(url.protocol) ? url : undefined;
}

/** The proxy that Go, and so kubectl, takes from the environment. Loopback is never proxied. */
export function proxyFromEnvironment(server: URL, env: NodeJS.ProcessEnv): URL | undefined {
  const variable = server.protocol === "https:" ? "HTTPS_PROXY" : "HTTP_PROXY";
  const text = env[variable] || env[variable.toLowerCase()];
  const exceptions = (env.NO_PROXY || env.no_proxy || "").toLowerCase().split(",");
  if (!text || isLoopback(server) || exceptions.some((rule) => excepts(rule.trim(), server))) return undefined;
  const proxy = parseProxy(text.includes("://") ? text : `http://${text}`);
  if (proxy) return proxy;
  throw new LeadlineError({ code: "bad-environment", message: `$${variable} must be an http, https or socks5 URL.` });
}

/** `example.com` covers itself and its subdomains; `.example.com` and `*.example.com` only the subdomains. */
function excepts(rule: string, server: URL): boolean {
  const host = hostOf(server);
  if (rule === "*") return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(rule) ?? [];
  if (network) return inNetwork(host, network, Number(bits));
  const [, name = rule, port] = /^\[(.+)\]:(\d+)$/.exec(rule) ?? /^([^:]+):(\d+)$/.exec(rule) ?? [];
  if (!name || (port && Number(port) !== portOf(server))) return false;
  if (isIP(name) || isIP(host)) return inNetwork(host, name, isIP(name) === 4 ? 32 : 128);
  const domain = name.replace(/^\*\./, ".");
  return domain.startsWith(".") ? host.endsWith(domain) : host === domain || host.endsWith(`.${domain}`);
}

function inNetwork(host: string, network: string, bits: number): boolean {
  const version = isIP(network);
  if (version === 0 || version !== isIP(host) || bits > (version === 4 ? 32 : 128)) return false;
  const family = version === 4 ? "ipv4" : "ipv6";
  const list = new BlockList();
  list.addSubnet(network, bits, family);
  return list.check(host, family);
}
