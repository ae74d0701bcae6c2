import type { createLogUpdate } from "log-update";
import type { ProgressEvent, StackEvent } from "../../apply/progress.ts";
import { draw } from "../draw.ts";
import type { Line } from "../line.ts";
import type { Style } from "../style.ts";
import { type Board, boardRows, record } from "./board.ts";
import { eventLines } from "./events.ts";

const TALLEST = 14;
const FRAME_MS = 100;

/** A few rows that are redrawn in place. What must not scroll out of them, such as a failure, is written above. */
export function createLiveView(
  stream: NodeJS.WritableStream & { rows?: number; columns?: number },
  style: Style,
): { onProgress: (event: ProgressEvent | StackEvent) => void; close: () => void } {
  const board: Board = new Map();
  const began = Date.now();
  let update: ReturnType<typeof createLogUpdate> | undefined;
  let timer: NodeJS.Timeout | undefined;
  let closed = false;

  const frame = (): string => {
    const height = Math.max(1, Math.min(TALLEST, (stream.rows || Infinity) - 2));
    const width = Math.min(style.width, stream.columns || Infinity);
    return boardRows(board, height, Math.floor((Date.now() - began) / 1000), { ...style, width }).join("\n");
  };
  let drawnRows = 0;
  const redraw = (): void => {
    const text = frame();
    const rows = text.split("\n").length;
    // log-update skips the last rows where they read the same, even when a change of height has moved them.
    if (rows !== drawnRows) update?.clear();
    drawnRows = rows;
    update?.(text);
  };
  const keep = (lines: Line[]): void => {
    update?.clear();
    stream.write(draw(lines, style));
  };

  void import("log-update").then(({ createLogUpdate }) => {
    if (closed) return;
    // Hiding the cursor would install signal handlers, and the apply has its own.
    update = createLogUpdate(stream, { showCursor: true });
    timer = setInterval(() => board.size > 0 && redraw(), FRAME_MS).unref();
  });

  return {
    onProgress(event) {
      if ("object" in event && event.type !== "differs") record(board, event);
      if (!("object" in event) || event.type === "differs" || event.type === "failed") keep(eventLines(event));
    },
    close() {
      if (closed) return;
      closed = true;
      clearInterval(timer);
      update?.clear();
      update = undefined;
      if (board.size > 0) stream.write(`${frame()}\n`);
    },
  };
}
