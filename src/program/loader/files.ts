import { readFileSync } from "node:fs";
import { parseJson } from "../../object/json.ts";
import { messageOf } from "../../object/problem.ts";
import { mistake, shownPath } from "../place.ts";

export function readSource(file: string): string {
  try {
    const bytes = readFileSync(file);
    return new TextDecoder(bytes[0] === 0xff ? "utf-16le" : bytes[0] === 0xfe ? "utf-16be" : "utf-8").decode(bytes);
  } catch (error) {
    const missing = (error as NodeJS.ErrnoException).code === "ENOENT";
    const message = missing ? "There is no such file." : `It cannot be read: ${messageOf(error)}`;
    throw mistake(missing ? "source-not-found" : "source-unreadable", message, { file: shownPath(file) });
  }
}

export function readJson(source: string, file: string): unknown {
  try {
    return parseJson(source);
  } catch (error) {
    // The parser's message may quote the file, which may hold secrets.
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = position === undefined ? undefined : source.slice(0, Number(position)).split("\n").length;
    throw mistake("program-syntax", "This is not valid JSON.", { file: shownPath(file), line });
  }
}
