import { addAbortListener } from "node:events";
import type { IncomingHttpHeaders } from "node:http";
import { gunzipSync } from "node:zlib";
import { connectionLost, noAnswer, type OutgoingRequest, type Connection } from "./connection.ts";

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

export interface ExchangeOptions {
  /** How long the server may send nothing. */
  silenceMilliseconds: number;
  /**
   * Holds a way to stop the exchange for as long as it lasts. It is no Set, because V8 chains a Set's outgrown tables, and
   * they would hold every request and reply until a full collection.
   */
  stoppers: ((reason: unknown) => void)[];
  /** Stops this exchange alone. */
  signal?: AbortSignal;
  /** For a write: once it aborts, no more of the request may reach the server. */
  permit?: AbortSignal;
  /** For a request that is usually quick: after this long with no answer, later requests get a new connection. */
  suspectMilliseconds?: number;
  stream?: StreamOptions;
}

/** For a watch, whose reply lasts. */
export interface StreamOptions {
  /** Takes the body of a 200 piece by piece, in place of `Reply.text`. */
  onText(text: string): void;
  /** How much longer than usual the server may be silent, once it has answered. */
  quietMilliseconds: number;
}

/** One request and its whole reply, with no retry. */
export function exchange(connection: Connection, request: OutgoingRequest, options: ExchangeOptions): Promise<Reply> {
  const { silenceMilliseconds, suspectMilliseconds, stoppers, signal, permit, stream } = options;
  return new Promise((resolve, reject) => {
    if (permit?.aborted) throw connectionLost();
    const cancel = connection.send(request, {
      failed: stop,
      answered(status, headers, body) {
        const chunks: Buffer[] = [];
        if (!stoppers.includes(stop)) return;
        clearTimeout(timer);
        timer = setTimeout(giveUp, silenceMilliseconds + (stream?.quietMilliseconds ?? 0));
        if (stream && status === 200) body.setEncoding("utf8").on("data", (text: string) => stream.onText(text));
        else body.on("data", (chunk: Buffer) => chunks.push(chunk));
        body.on("data", () => timer.refresh());
        body.on("close", () => body.readableEnded || stop(connectionLost()));
        body.on("end", () => {
          try {
            const text = decode(Buffer.concat(chunks), headers);
            if (finish()) resolve({ status, headers, text });
          } catch {
            stop(connectionLost());
          }
        });
      },
    });
    let timer = setTimeout(giveUp, silenceMilliseconds);
    const suspicion = suspectMilliseconds && setTimeout(() => connection.retire(), suspectMilliseconds);
    const listeners = [
      signal && addAbortListener(signal, () => stop(signal.reason)),
      permit && addAbortListener(permit, () => connection.reset()),
      // A watch would stay on a connection that may be dead, and is cheap to resume on another.
      stream && addAbortListener(connection.retired, () => stop(connectionLost())),
    ];
    stoppers.push(stop);

    function giveUp(): void {
      // The connection itself may be what is dead, so the next try gets another.
      connection.retire();
      stop(noAnswer(silenceMilliseconds));
    }
    function finish(): boolean {
      clearTimeout(timer);
      clearTimeout(suspicion);
      for (const listener of listeners) listener?.[Symbol.dispose]();
      const index = stoppers.indexOf(stop);
      if (index >= 0) stoppers.splice(index, 1);
      return index >= 0;
    }
    function stop(reason: unknown): void {
      if (!finish()) return;
      cancel();
      reject(reason);
    }
  });
}

function decode(bytes: Buffer, headers: IncomingHttpHeaders): string {
  return (headers["content-encoding"] === "gzip" && bytes.length > 0 ? gunzipSync(bytes) : bytes).toString();
}
