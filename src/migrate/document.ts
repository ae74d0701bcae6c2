import { readFile } from "node:fs/promises";
import { buffer } from "node:stream/consumers";
import * as v from "valibot";
import { isObject, type Json, jsonIn, type JsonObject } from "../object/json.ts";
import { formatPath } from "../object/path.ts";
import { LeadlineError, messageOf } from "../object/problem.ts";

/** A file that another tool wrote. It may hold secrets, so no error quotes it. */
export interface ToolDocument {
  file: string;
  content: JsonObject;
}

/** `wanted` is the sentence that tells the user which files the command takes. `-` is standard input. */
export async function readDocument(path: string, wanted: string): Promise<ToolDocument> {
  const file = path === "-" ? "standard input" : path;
  const bytes = await (path === "-" ? buffer(process.stdin) : readFile(path)).catch((error: unknown) => {
    const message = `The file cannot be read (${messageOf(error)}). ${wanted}`;
    throw new LeadlineError({ code: "unreadable-file", message, source: file });
  });
  return parseDocument(bytes, file, wanted);
}

export function parseDocument(bytes: Buffer, file: string, wanted: string): ToolDocument {
  const text = decode(bytes);
  // CI wrappers print lines of their own around the document.
  const content = jsonIn(text) ?? jsonIn(/^\{[^]*\}(?=\s*$)/m.exec(text.replace(/^::.*$/gm, ""))?.[0] ?? "");
  if (isObject(content)) return { file, content };
  throw unrecognized(file, `${content === undefined ? diagnose(text) : "This JSON is not an object."} ${wanted}`);
}

/** Windows PowerShell redirects into UTF-16. JSON starts in ASCII, so a zero byte gives the order away. */
function decode(bytes: Buffer): string {
  const [first, second] = bytes;
  if ((first === 0xff && second === 0xfe) || second === 0) return new TextDecoder("utf-16le").decode(bytes);
  if ((first === 0xfe && second === 0xff) || first === 0) return new TextDecoder("utf-16be").decode(bytes);
  return new TextDecoder().decode(bytes);
}

function diagnose(text: string): string {
  if (text.trim() === "") return "The file is empty.";
  if (text.startsWith("PK")) return "This is Terraform's binary plan file.";
  if (/^\{"(@level|sequence)"/.test(text)) return "This is a stream of log events.";
  return text.trimStart().startsWith("{") ? "The JSON is malformed or cut short." : "This is not JSON.";
}

export function unrecognized(file: string, message: string): LeadlineError {
  return new LeadlineError({ code: "unrecognized-file", message, source: file });
}

export function unsupportedFormat(file: string, what: string, found: string | number, known: string): LeadlineError {
  const message = `This ${what} has format version ${found}, and Leadline reads ${known}. Upgrade whichever of the two tools is the older.`;
  return new LeadlineError({ code: "unsupported-format", message, source: file });
}

/** Holds a document to the shape of the format that it claims. */
export function shaped<S extends v.GenericSchema>(shape: S, document: ToolDocument, what: string): v.InferOutput<S> {
  const result = v.safeParse(shape, document.content, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const path = formatPath((issue.path ?? []).map(({ key }) => (typeof key === "number" ? key : String(key))));
  if (issue.type === "picklist" && typeof issue.input === "string") {
    const message = `This ${what} has a value at ${path} that Leadline does not know. If a newer tool wrote it, upgrade Leadline.`;
    throw new LeadlineError({ code: "unsupported-format", message, source: document.file });
  }
  const fault = issue.input === undefined ? "is missing" : "has the wrong type";
  throw unrecognized(document.file, `This ${what} is damaged: ${path} ${fault}. Write the file again.`);
}

export const anyJson = v.custom<Json>(() => true);
export const jsonObject = v.custom<JsonObject>(isObject);
