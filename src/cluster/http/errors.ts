import { X509Certificate } from "node:crypto";
import { LeadlineError, messageOf } from "../../object/problem.ts";
import { codeOf } from "../kubeconfig/files.ts";
import type { Credentials, ResolvedContext } from "../kubeconfig/context.ts";

const NETWORK: Record<string, string> = {
  ECONNREFUSED: "the connection is refused",
  ENOTFOUND: "its name does not resolve",
  EAI_AGAIN: "its name does not resolve",
  EHOSTUNREACH: "there is no route to it",
  ENETUNREACH: "there is no route to it",
  ETIMEDOUT: "the connection times out",
};

/** Whether an error says that nothing is there, as opposed to a connection that broke. */
export function isAbsence(error: unknown): boolean {
  return codeOf(error) in NETWORK || ["PROXY_REFUSED", "SILENCE"].includes(codeOf(error));
}

const BROKEN_OFF = "ERR_HTTP2_STREAM_ERROR";

/** Whether the other side ended one request, and left the connection open. */
export function isBrokenOff(error: unknown): boolean {
  return codeOf(error) === BROKEN_OFF;
}

export function whyUnreachable(error: unknown): string {
  return NETWORK[codeOf(error)] ?? (isAbsence(error) ? messageOf(error) : "the connection keeps breaking");
}

/** `path` is that of the request. */
export function unreachable(context: ResolvedContext, error: unknown, path: string): LeadlineError {
  const ways: Record<string, string> = {
    SILENCE: "If the server is only slow, raise $LEADLINE_REQUEST_TIMEOUT (in seconds).",
    [BROKEN_OFF]: `The request for ${path} is broken off, as happens when an object makes the server panic. Check that object, the server's log, and any gateway in between.`,
  };
  const advice = ways[codeOf(error)] ?? "Check that the cluster is running, and your network or VPN.";
  return new LeadlineError(
    { code: "unreachable", message: `Cannot reach ${nameOf(context)}: ${whyUnreachable(error)}. ${advice}` },
    { cause: error },
  );
}

/** It quotes no reply, which was another request's and may hold that one's secret values. */
export function keepsFailing(context: ResolvedContext, status: number): LeadlineError {
  const message = `Cannot use ${nameOf(context)}: it keeps answering HTTP ${status}. Try again when it has recovered.`;
  return new LeadlineError({ code: "server-error", message });
}

/** `why` continues "it redirects …". */
export function badRedirect(context: ResolvedContext, why: string): LeadlineError {
  const message = `Cannot use ${nameOf(context)}: it redirects ${why}. Check the kubeconfig's server, and any proxy or login page in front of it.`;
  return new LeadlineError({ code: "server-error", message });
}

const TLS: [RegExp, string][] = [
  [/ALTNAME/, "its certificate is for another name. Correct the kubeconfig's server, or set tls-server-name"],
  [
    /^CERT_HAS_EXPIRED|NOT_YET_VALID/,
    "its certificate has expired or is not valid yet. Check this machine's clock too",
  ],
  [/ALERT_.*(CERTIFICATE|UNKNOWN_CA)/, "it demands a client certificate that it trusts. Get a new kubeconfig"],
  [/WRONG_VERSION_NUMBER|PACKET_LENGTH/, "it does not speak TLS. Check the scheme and port of the kubeconfig's server"],
  [
    /SELF_SIGNED|^UNABLE_TO_|^CERT_|^INVALID_(CA|PURPOSE)/,
    "its certificate is not signed by an authority that the kubeconfig trusts. If the cluster was rebuilt, get a new kubeconfig",
  ],
  [/^ERR_TLS_|^ERR_SSL_.*(HANDSHAKE|PROTOCOL)/, "the handshake fails"],
];

/** A failure of TLS that another try would not mend. */
export function tlsError(context: ResolvedContext, error: unknown): LeadlineError | undefined {
  const code = codeOf(error);
  const why = TLS.find(([pattern]) => pattern.test(code))?.[1];
  if (!why) return undefined;
  return new LeadlineError({
    code: "tls",
    message: `Cannot connect securely to ${nameOf(context)}: ${why} (${code}).`,
  });
}

export function unauthorized(context: ResolvedContext, credentials: Credentials): LeadlineError {
  const expiry = expiryOf(credentials);
  const why =
    expiry < Date.now()
      ? `they expired at ${new Date(expiry).toISOString().replace(".000", "")}`
      : (credentials.authorization ?? credentials.certificate)
        ? "they have expired or are not valid there"
        : context.endpoint.server.startsWith("http:")
          ? "none are sent over plain http"
          : "the context has none";
  return new LeadlineError({
    code: "unauthorized",
    message: `Unauthorized: ${nameOf(context)} refuses your credentials: ${why}. Log in again, or get a new kubeconfig.`,
  });
}

/** When a certificate or a JSON web token runs out; `NaN` for anything else. */
function expiryOf({ authorization, certificate }: Credentials): number {
  if (certificate) return Date.parse(new X509Certificate(certificate.cert).validTo);
  const claims = Buffer.from(authorization?.split(".")[1] ?? "", "base64url").toString();
  return Number(/"exp":\s*(\d{1,11})\b/.exec(claims)?.[1]) * 1000;
}

function nameOf({ name, endpoint: { server, proxy } }: ResolvedContext): string {
  return `the cluster at ${server} (context "${name}"${proxy ? `, through the proxy ${proxy.host}` : ""})`;
}
