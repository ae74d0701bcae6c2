import { expect, test } from "vitest";
import type { Declared } from "../../src/object/declaration.ts";
import { stringifyJson } from "../../src/object/json.ts";
import { setImages } from "../../src/source/images.ts";
import { readManifests } from "../../src/source/manifests.ts";
import { refusal, sample } from "./support.ts";

const objects = (): Declared[] =>
  readManifests(
    sample(`spec:
  jobs:
    - initContainers: [{name: web, image: "localhost:5000/shop:1"}]
      containers: [{name: app, image: "localhost:5000/shop@sha256:ab"}, {name: proxy, image: "web:2"}]
`),
    "app.yaml",
  );
const imagesIn = (all: Declared[]) => stringifyJson(all[0]?.manifest).match(/(?<="image":")[^"]*/g);

test.each([
  [["localhost:5000/shop=shop:2"], ["shop:2", "shop:2", "web:2"]],
  [["localhost:5000/shop=mirror:80/shop"], ["mirror:80/shop:1", "mirror:80/shop@sha256:ab", "web:2"]],
  [["web=web:3@sha256:cd"], ["localhost:5000/shop:1", "localhost:5000/shop@sha256:ab", "web:3@sha256:cd"]],
  [
    ["proxy=a:1", "app=b", "proxy=c:1"],
    ["localhost:5000/shop:1", "b", "c:1"],
  ],
])("%j", (flags, images) => expect(imagesIn(setImages(objects(), flags))).toEqual(images));

test("a name that matches nothing and a malformed reference are refused, and nothing changes", async () => {
  const all = objects();
  expect(await refusal(() => setImages(all, ["app=a:1", "shop=a:1", "app=a:", "app=", "a:1"]))).toMatchObject([
    {
      code: "image-not-found",
      message: expect.stringContaining("(localhost:5000/shop, web) or a container (app, proxy, web)"),
    },
    { code: "invalid-image" },
    { code: "invalid-image" },
    { code: "invalid-image" },
  ]);
  expect(imagesIn(all)).toEqual(imagesIn(objects()));
});

test("an image from a project file is refused at its line, and not as a flag", async () => {
  const refused = { source: "leadline.yaml:4", message: expect.stringMatching(/^The image "/) };
  expect(await refusal(() => setImages(objects(), ["shop=a:1", "a:1"], refused.source))).toMatchObject([
    refused,
    refused,
  ]);
});

test("an object keeps its identity, and an image that a program computes gives way", () => {
  const path = ["spec", "jobs", 0, "containers", 0, "image"];
  const computed = objects().map((object) => ({
    ...object,
    inputs: [{ path, value: { sources: [], compute: () => "x" } }],
  }));
  const [object] = setImages(computed, ["app=a:1"]);
  expect(object).toBe(computed[0]);
  expect(object?.inputs).toEqual([]);
});
