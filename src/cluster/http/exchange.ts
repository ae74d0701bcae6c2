import type { IncomingHttpHeaders } from "node:http";
import { gunzipSync } from "node:zlib";
import { connectionLost, type Outgoing, type Wire } from "./wire.ts";

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

export interface Exchanging {
  /** How long the server may send nothing. */
  silenceMilliseconds: number;
  /** Holds a way to stop the exchange for as long as it lasts. */
  stoppers: Set<(reason: unknown) => void>;
  /** Stops this exchange alone. */
  signal?: AbortSignal;
  stream?: Streaming;
}

/** For a watch, whose reply lasts. */
export interface Streaming {
  /** Takes the body of a 200 piece by piece, in place of `Reply.text`. */
  onText(text: string): void;
  /** How much longer than usual the server may be silent, once it has answered. */
  quietMilliseconds: number;
}

/** One request and its whole reply, with no retry. */
export function exchange(wire: Wire, request: Outgoing, options: Exchanging): Promise<Reply> {
  const { silenceMilliseconds, stoppers, signal, stream } = options;
  return new Promise((resolve, reject) => {
    const cancel = wire.send(request, {
      failed: stop,
      answered(status, headers, body) {
        const chunks: Buffer[] = [];
        if (!stoppers.has(stop)) return;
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
    const abort = () => stop(signal?.reason);
    signal?.addEventListener("abort", abort);
    stoppers.add(stop);

    function giveUp(): void {
      // The connection itself may be what is dead, so the next try gets another.
      wire.retire();
      stop(Object.assign(new Error(`no answer in ${silenceMilliseconds / 1000} s`), { code: "SILENCE" }));
    }
    function finish(): boolean {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
      return stoppers.delete(stop);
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
