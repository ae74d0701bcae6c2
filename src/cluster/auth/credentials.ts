import { LeadlineError } from "../../object/problem.ts";
import { readText, whyUnreadable } from "../kubeconfig/files.ts";
import type { Credentials, Login, Target } from "../kubeconfig/target.ts";

export interface CredentialSource {
  current(): Promise<Credentials>;
  /** The server refused these. However many requests say so, new ones are fetched once. */
  refused(credentials: Credentials): void;
}

/** How long a token file's content is used before it is read again: the kubelet rotates it. */
const TOKEN_FILE_MILLISECONDS = 60_000;

export function credentialSource({ login, context }: Target, signal: AbortSignal): CredentialSource {
  let pending: Promise<Credentials> | undefined;
  let held: Credentials | undefined;
  async function renew(): Promise<Credentials> {
    const credentials = await obtain(login, signal);
    if (/[^\x20-\x7e]/.test(credentials.authorization ?? "")) {
      throw credentialsError(`The token for the context "${context}" has a line break or another stray character.`);
    }
    // Credentials that arrive expired point to a wrong clock, so the server is left to judge them.
    held = (credentials.expires ?? 0) > Date.now() ? credentials : { ...credentials, expires: undefined };
    return held;
  }
  function forget(): void {
    pending = held = undefined;
  }
  return {
    current() {
      if (held?.expires && held.expires <= Date.now()) forget();
      return (pending ??= renew());
    },
    refused(credentials) {
      if (credentials === held) forget();
    },
  };
}

async function obtain(login: Login, signal: AbortSignal): Promise<Credentials> {
  switch (login.type) {
    case "fixed":
      return login.credentials;
    case "token-file":
      return { ...fromTokenFile(login.file, login.credentials), expires: Date.now() + TOKEN_FILE_MILLISECONDS };
    case "plugin":
      return (await import("./plugin.ts")).runPlugin(login.plugin, signal);
  }
}

function fromTokenFile(file: string, otherwise: Credentials): Credentials {
  let why = "it is empty";
  try {
    const token = readText(file).trim();
    if (token) return { ...otherwise, authorization: `Bearer ${token}` };
  } catch (error) {
    why = whyUnreadable(error);
  }
  if (otherwise.authorization) return otherwise;
  throw credentialsError(`Cannot read the token in ${file}: ${why}.`);
}

function credentialsError(message: string): LeadlineError {
  return new LeadlineError({ code: "credentials", message });
}
