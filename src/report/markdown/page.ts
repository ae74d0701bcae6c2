import { count } from "../../object/words.ts";
import { ticksAround } from "./code.ts";
import { fit, type Item } from "./fit.ts";

/** GitHub takes 65,536 characters. This is in bytes, and leaves room for a line or two of the workflow's own. */
const LIMIT = 65_000;
const CUT_NOTICE = 300;

export interface Part {
  title: string;
  /** Whether it is shown without a click. */
  open: boolean;
  items: Item[];
}

/** A comment within GitHub's limit. Earlier parts get room first, and `noticeOf` words what had to be cut. */
export function commentOf(opening: string[], all: Part[], noticeOf: (cuts: string) => string): string {
  const parts = all.filter(({ items }) => items.length > 0);
  const fences = parts.map(({ items }) => ticksAround(items.flat().join("\n"), 3));
  const page = (lists: string[][], notice: string[]): string => {
    const blocks = parts.map(({ title, open }, at) => {
      const code = [`${fences[at]}diff`, ...(lists[at] ?? []), fences[at]].join("\n");
      return open ? `#### ${title}\n\n${code}` : `<details><summary>${title}</summary>\n\n${code}\n\n</details>`;
    });
    return `${[...opening, ...notice, ...blocks].join("\n\n")}\n`;
  };
  const room = LIMIT - CUT_NOTICE - Buffer.byteLength(page([], []));
  const { lists, dropped, shortened } = fit(
    parts.map(({ items }) => items),
    room,
  );
  const cuts = [
    dropped > 0 && `${count(dropped, "item")} left out`,
    shortened > 0 && `${count(shortened, "item")} shortened`,
  ].filter(Boolean);
  return page(lists, cuts.length > 0 ? [`> [!WARNING]\n> ${noticeOf(cuts.join(", "))}`] : []);
}
