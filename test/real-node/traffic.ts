import { get } from "node:http";

const INTERVAL_MS = 50;
const ANSWER_MS = 2_000;

/** The body of a 200, on a connection of its own so that the Service picks a pod anew. */
export function request(host: string): Promise<string> {
  return new Promise((resolve, reject) => {
    get({ host, agent: false, signal: AbortSignal.timeout(ANSWER_MS) }, (response) => {
      let body = "";
      response.on("data", (text) => (body += text)).on("error", reject);
      response.on("end", () =>
        response.statusCode === 200 ? resolve(body) : reject(new Error(`${response.statusCode}`)),
      );
    }).on("error", reject);
  });
}

export interface Tally {
  sent: number;
  /** When each failed request was sent, and why it failed. */
  failed: string[];
}

/** Sends 20 requests a second, with no retries, until the returned function is called. */
export function startTraffic(host: string): () => Promise<Tally> {
  const start = performance.now();
  const answers: Promise<string | undefined>[] = [];
  const timer = setInterval(() => {
    const at = `${((performance.now() - start) / 1000).toFixed(2)} s`;
    answers.push(
      request(host).then(
        () => undefined,
        (error: Error) => `${at}: ${error.message}`,
      ),
    );
  }, INTERVAL_MS);
  return async () => {
    clearInterval(timer);
    return { sent: answers.length, failed: (await Promise.all(answers)).filter((answer) => answer !== undefined) };
  };
}
