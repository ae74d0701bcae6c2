import fc from "fast-check";

export const SEEDED = { seed: 20261225, numRuns: 1000 };

const key = fc.constantFrom("a", "b", "name", "__proto__", "constructor", "x.y/z", "", 'q"]');
const scalar = fc.oneof(
  fc.constantFrom("x", "y", "k=1", "k=2", "", true, null, 2n ** 60n),
  fc.integer({ min: 0, max: 3 }),
);

/** Small values from few parts, so that two of them often have much in common. */
export const json = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, tie("list"), tie("named"), tie("object")),
  list: fc.array(tie("value"), { maxLength: 5 }),
  named: fc.array(
    fc.record({ name: fc.constantFrom("p", "q", "r", "s", "t"), a: tie("value") }, { noNullPrototype: true }),
    { maxLength: 5 },
  ),
  object: fc.array(fc.tuple(key, tie("value")), { maxLength: 4 }).map((pairs) => Object.fromEntries(pairs)),
})).value;

const text = { type: "string" };
const keyed = (keys, properties) => ({
  type: "array",
  "x-kubernetes-list-type": "map",
  "x-kubernetes-list-map-keys": keys,
  items: { type: "object", properties },
});

export const CONTAINER = {
  type: "object",
  properties: {
    image: text,
    args: { type: "array", items: text },
    env: keyed(["name"], { name: text, value: text }),
    ports: keyed(["port", "protocol"], {
      port: { type: "integer" },
      protocol: { ...text, default: "TCP" },
      name: text,
    }),
    finalizers: { type: "array", "x-kubernetes-list-type": "set", items: text },
    labels: { type: "object", additionalProperties: text },
    selector: { type: "object", additionalProperties: text, "x-kubernetes-map-type": "atomic" },
    values: { type: "object", "x-kubernetes-preserve-unknown-fields": true },
  },
};

export const env = (...names) => names.map((name) => ({ name, value: name.toLowerCase() }));
