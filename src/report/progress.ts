import type { ProgressEvent, StackEvent } from "../apply/progress.ts";
import { stringifyJson } from "../object/json.ts";
import { describe, type ObjectRef } from "../object/manifest.ts";
import { formatTimestamp } from "../object/words.ts";
import { draw } from "./draw.ts";
import { textLine } from "./line.ts";
import { printableJson } from "./printable.ts";
import { eventLines } from "./progress/events.ts";
import { createLiveView } from "./progress/live.ts";
import type { Style } from "./style.ts";

export interface ProgressOptions extends Style {
  stream: NodeJS.WritableStream & { rows?: number; columns?: number };
  /** `live` redraws in place, and so needs a terminal. `lines` and `json` only ever append. */
  format: "live" | "lines" | "json";
}

export interface Progress {
  onProgress: (event: ProgressEvent | StackEvent) => void;
  /** Call this before anything else is written to the terminal. */
  close: () => void;
}

/** Shows an apply's events as they happen. */
export function createProgress(options: ProgressOptions): Progress {
  const { stream, format, color } = options;
  if (format === "live") return createLiveView(stream, options);
  const onProgress: Progress["onProgress"] = (event) => {
    const time = new Date().toISOString();
    if (format === "json") {
      stream.write(`${printableJson(stringifyJson({ time, ...event }))}\n`);
      return;
    }
    // A log is not wrapped, so that a search finds whole lines.
    const text = draw(eventLines(event), { color, width: Infinity });
    stream.write(text.replace(/^(?=.)/gm, `${formatTimestamp(time)} `));
  };
  return { onProgress, close: () => {} };
}

/** An object whose wait ended without showing that it is ready. */
export interface NotChecked extends ObjectRef {
  reason: string;
}

/** The part of an apply's summary that keeps its success from claiming more than is known. */
export function renderNotChecked(objects: NotChecked[]): string {
  const lines = objects.map((object) => textLine(0, `${describe(object)} was not checked: ${object.reason}`));
  return lines.length > 0 ? `\n${draw(lines, { color: false, width: Infinity })}` : "";
}
