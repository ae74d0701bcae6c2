import { Parser } from "tar/parse";
import { MiB, tooLarge } from "../../io/read.ts";
import { messageOf } from "../../object/problem.ts";
import { invalid } from "../failure.ts";
import { type Files, fileWith, leadsOut, within } from "./tree.ts";

/** Helm's own limit. */
const UNPACKED_CHART = { bytes: 100 * MiB, of: "a chart, once it is unpacked" };

/** The files of a packaged chart, without its top folder. Messages name them from `label`. */
export function unpackChart(archive: Buffer, label: string): Files {
  const files: Files = new Map();
  let bytes = 0;
  const parser = new Parser({
    strict: true,
    onReadEntry(entry) {
      const path = entry.path.replaceAll("\\", "/").replace(/^[^/]*\/*/, "");
      if ((bytes += entry.size) > UNPACKED_CHART.bytes) throw tooLarge(label, UNPACKED_CHART);
      // Helm applies `.helmignore` to a folder, and not to an archive.
      if (entry.type !== "File" || leadsOut("", path) || path === ".helmignore") return entry.resume();
      const chunks: Buffer[] = [];
      entry.on("end", () => files.set(within("", path), fileWith(`${label}/${path}`, Buffer.concat(chunks))));
      entry.on("data", (chunk: Buffer) => chunks.push(chunk));
    },
  });
  let failure: unknown;
  parser.on("error", (error: unknown) => (failure ??= error));
  // A piece at a time, so that the limit is met before a large archive is inflated.
  for (let start = 0; start < archive.length; start += 16_384) parser.write(archive.subarray(start, start + 16_384));
  parser.end();
  if (failure === undefined && files.has("Chart.yaml")) return files;
  const reason = failure === undefined ? "it has no Chart.yaml" : messageOf(failure);
  throw invalid("helm-failed", `This chart cannot be unpacked (${reason}). Download or package it again.`, label);
}
