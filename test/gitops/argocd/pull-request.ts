/** Generated pull requests. Each has apps, folders and namespaces of its own, so that many fit in one commit. */
import type { Json, JsonObject } from "../../../src/object/json.ts";
import type { Manifest } from "../../../src/object/manifest.ts";
import { withValue } from "../../../src/object/path.ts";
import { type Random, randomFrom } from "../../sweep/random.ts";
import { ARGO_API, IN_CLUSTER } from "./argocd.ts";
import { CONFIG_MAP, definitionOf, edited, JOB, type Sample, SAMPLES } from "./objects.ts";

/** One side of a pull request: the manifests that are applied by hand, and the folders that they lead to. */
export interface Tree {
  roots: Manifest[];
  folders: Record<string, Manifest[]>;
}

export interface PullRequest {
  /** Every app and namespace of it starts with this. */
  name: string;
  /** What it uses and does, for the tally and for a reader. */
  traits: string[];
  base: Tree;
  proposal: Tree;
}

/** Stands for the repository's URL. */
export const REPOSITORY = "REPOSITORY";

const FINALIZER = "resources-finalizer.argocd.argoproj.io";
const OPTIONS = "argocd.argoproj.io/sync-options";

const APP_OPTIONS = [
  ["ServerSideApply=true"],
  ["ServerSideApply=true"],
  ["ServerSideApply=true", "ClientSideApplyMigration=false"],
  ["Replace=true"],
  ["Force=true"],
  ["PruneLast=true"],
  ["Prune=false"],
  ["Prune=confirm"],
  ["Delete=false"],
  ["ApplyOutOfSyncOnly=true"],
  ["Validate=false"],
  ["SkipDryRunOnMissingResource=true"],
  ["FailOnSharedResource=true"],
  ["PrunePropagationPolicy=background"],
];
const WRITE_OPTIONS = [
  "Force=true",
  "Force=true",
  "Replace=true",
  "Force=true,Replace=true",
  "ServerSideApply=true",
  "ServerSideApply=false",
  "Validate=false",
];
const DELETE_OPTIONS = ["Prune=false", "Prune=confirm", "PruneLast=true", "Delete=false", "Delete=confirm"];
const HOOKS: Record<string, string>[] = [
  ...["PreSync", "Sync", "PostSync", "SyncFail", "Skip"].map((phase) => ({ "argocd.argoproj.io/hook": phase })),
  ...["pre-upgrade", "post-install", "test"].map((event) => ({ "helm.sh/hook": event })),
];
const IGNORED: JsonObject[] = [
  { group: "apps", kind: "Deployment", jsonPointers: ["/spec/replicas"] },
  {
    group: "apps",
    kind: "*",
    jqPathExpressions: ['.spec.template.spec.containers[] | select(.name == "main") | .image'],
  },
  { group: "*", kind: "*", jsonPointers: ["/metadata/labels/team", "/data/a", "/spec/size"] },
  { group: "*", kind: "*", jsonPointers: ["/metadata/labels"] },
  { group: "*", kind: "*", managedFieldsManagers: ["argocd-controller"] },
];

export function applicationOf(name: string, syncPolicy: JsonObject, namespace = name): Manifest {
  return {
    apiVersion: ARGO_API,
    kind: "Application",
    metadata: { name, namespace: "argocd" },
    spec: {
      project: "default",
      source: { repoURL: REPOSITORY, targetRevision: "HEAD", path: `deploy/${name}` },
      destination: { server: IN_CLUSTER, namespace },
      syncPolicy,
    },
  };
}

const annotated = (manifest: Manifest, annotations: Record<string, string>): Manifest =>
  withValue(manifest, ["metadata", "annotations"], { ...manifest.metadata.annotations, ...annotations });

/** The choices of one pull request, each noted as a trait. */
interface Dice extends Random {
  traits: string[];
  choose<T>(what: string, items: readonly T[]): T;
  maybe(what: string, probability: number): boolean;
}

function diceFor(name: string): Dice {
  const random = randomFrom(name);
  const traits: string[] = [];
  return {
    ...random,
    traits,
    choose<T>(what: string, items: readonly T[]): T {
      const item = random.pick(items) as T;
      traits.push(`${what} ${typeof item === "string" ? item : JSON.stringify(item)}`);
      return item;
    },
    maybe: (what, probability) => random.chance(probability) && traits.push(what) > 0,
  };
}

export function pullRequestOf(seed: number, index: number): PullRequest {
  const name = `pr${String(index).padStart(4, "0")}`;
  const dice = diceFor(`${seed} ${index}`);
  const sides = dice.chance(0.08) ? familyOf(name, dice) : singleAppOf(name, dice);
  return { name, traits: dice.traits, ...sides };
}

function singleAppOf(name: string, dice: Dice): Pick<PullRequest, "base" | "proposal"> {
  const options = [
    "CreateNamespace=true",
    ...[0.6, 0.25].flatMap((odds) => (dice.chance(odds) ? dice.choose("app", APP_OPTIONS) : [])),
  ];
  const ignored = dice.chance(0.2) ? [dice.choose("ignoreDifferences", IGNORED)] : undefined;
  if (ignored && dice.maybe("app RespectIgnoreDifferences=true", 0.5)) options.push("RespectIgnoreDifferences=true");
  const automated = dice.choose<Json | undefined>("automated", [
    { prune: true },
    { prune: true },
    { prune: true },
    { prune: true, allowEmpty: true },
    {},
    undefined,
  ]);
  const retry = { limit: dice.maybe("retry", 0.15) ? 1 : 0, backoff: { duration: "1s" } };
  const app = edited(applicationOf(name, { automated, syncOptions: options, retry }), {
    "spec.ignoreDifferences": ignored,
    "metadata.finalizers": dice.chance(0.7) ? [FINALIZER] : undefined,
  });

  const samples = [...new Set(Array.from({ length: 2 + dice.below(2) }, () => dice.pick(SAMPLES) as Sample))];
  const hasWaves = dice.maybe("waves", 0.2);
  const versions = samples.map((sample, index) => versionsOf(sample, index === 0, hasWaves, options, dice));
  if (dice.chance(0.2)) versions.push(hookOf(dice));
  if (dice.maybe("a CRD with its first object", 0.02)) {
    const gadget = {
      apiVersion: `${name}.example.com/v1`,
      kind: "Gadget",
      metadata: { name: "first" },
      spec: { size: 1 },
    };
    versions.push([undefined, gadget], [undefined, definitionOf("Gadget", `${name}.example.com`)]);
  }
  if (dice.maybe("a Namespace dropped", 0.03)) {
    const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name: `${name}-old` } };
    versions.push(
      [namespace, undefined],
      [edited(CONFIG_MAP.manifest, { "metadata.namespace": `${name}-old` }), undefined],
    );
  }
  const [before = [], after = []] = [0, 1].map((side) => versions.flatMap((pair) => pair[side] ?? []));
  const tree = (root: Manifest | undefined, objects: Manifest[]): Tree => ({
    roots: root ? [root] : [],
    folders: { [name]: objects },
  });

  if (dice.maybe("app deleted", 0.08)) return { base: tree(app, before), proposal: tree(undefined, before) };
  if (dice.maybe("app added", 0.04)) return { base: tree(undefined, before), proposal: tree(app, after) };
  if (dice.maybe("app emptied", 0.03)) return { base: tree(app, before), proposal: tree(app, []) };
  const next = edited(app, {
    ...(dice.chance(0.1) && {
      "spec.syncPolicy.syncOptions": [
        "CreateNamespace=true",
        ...dice.choose("app switched to", [[], ...APP_OPTIONS.slice(0, 4)]),
      ],
    }),
    ...(dice.maybe("managedNamespaceMetadata", 0.04) && {
      "spec.syncPolicy.managedNamespaceMetadata": { labels: { team: "a" } },
    }),
    ...(dice.maybe("namespace moved", 0.03) && { "spec.destination.namespace": `${name}-new` }),
  });
  return { base: tree(app, before), proposal: tree(next, after) };
}

type Versions = [Manifest | undefined, Manifest | undefined];

function versionsOf(
  { manifest, edits }: Sample,
  isEdited: boolean,
  hasWaves: boolean,
  options: string[],
  dice: Dice,
): Versions {
  const plain = hasWaves
    ? annotated(manifest, { "argocd.argoproj.io/sync-wave": String(dice.below(3) - 1) })
    : manifest;
  const fate = isEdited ? "edited" : dice.pick(["edited", "kept", "kept", "dropped", "dropped", "added"]);
  if (fate === "dropped") {
    dice.traits.push(`${manifest.kind} dropped`);
    if (dice.maybe("object IgnoreExtraneous", 0.1))
      return [annotated(plain, { "argocd.argoproj.io/compare-options": "IgnoreExtraneous" }), undefined];
    return [
      dice.chance(0.4) ? annotated(plain, { [OPTIONS]: dice.choose("object", DELETE_OPTIONS) }) : plain,
      undefined,
    ];
  }
  const option = dice.chance(0.4) ? dice.choose("object", WRITE_OPTIONS) : undefined;
  const marked = option ? annotated(plain, { [OPTIONS]: option }) : plain;
  // BASE must deploy, and Force with a server-side apply never does.
  const isNew = dice.chance(0.3) || (option === "Force=true" && options.includes("ServerSideApply=true"));
  const next = fate === "kept" ? marked : edited(marked, edits[dice.choose(manifest.kind, Object.keys(edits))] ?? {});
  return [fate === "added" ? undefined : isNew ? plain : marked, next];
}

function hookOf(dice: Dice): Versions {
  const { manifest, edits } = dice.chance(0.5) ? JOB : CONFIG_MAP;
  const policy = dice.chance(0.5) && dice.choose("hook policy", ["HookSucceeded", "HookFailed", "BeforeHookCreation"]);
  const hook = annotated(edited(manifest, { "metadata.name": "hook" }), {
    ...dice.choose("hook", HOOKS),
    ...(policy && { "argocd.argoproj.io/hook-delete-policy": policy }),
  });
  return [hook, edited(hook, edits[dice.choose(`hook ${manifest.kind}`, ["label changed", "invalid", "image"])] ?? {})];
}

/** An app of apps or an ApplicationSet, which drops one child and gains another. */
function familyOf(name: string, dice: Dice): Pick<PullRequest, "base" | "proposal"> {
  const policy = { automated: { prune: true }, syncOptions: ["CreateNamespace=true"] };
  const guarded = annotated(edited(CONFIG_MAP.manifest, { "metadata.name": "guarded" }), {
    [OPTIONS]: dice.choose(
      "object",
      DELETE_OPTIONS.slice(0, 4).filter((one) => !one.endsWith("confirm")),
    ),
  });
  const folders = { [`${name}-a`]: [CONFIG_MAP.manifest, guarded], [`${name}-b`]: [CONFIG_MAP.manifest] };

  if (dice.maybe("app of apps", 0.5)) {
    const finalizers = dice.maybe("child with a finalizer", 0.7) ? [FINALIZER] : undefined;
    const parent = applicationOf(name, { automated: { prune: dice.maybe("parent prunes", 0.7) } }, "argocd");
    const tree = (child: string): Tree => ({
      roots: [parent],
      folders: {
        ...folders,
        [name]: [edited(applicationOf(`${name}-${child}`, policy), { "metadata.finalizers": finalizers })],
      },
    });
    return { base: tree("a"), proposal: tree("b") };
  }
  const syncPolicy = dice.choose<JsonObject>("ApplicationSet", [
    {},
    {},
    { preserveResourcesOnDeletion: true },
    { applicationsSync: "create-update" },
  ]);
  const { metadata, spec } = applicationOf(`${name}-{{child}}`, policy);
  const tree = (child: string): Tree => {
    const generators = [{ list: { elements: [{ child }] } }];
    const set = { apiVersion: ARGO_API, kind: "ApplicationSet", metadata: { name, namespace: "argocd" } };
    return {
      roots: [{ ...set, spec: { generators, syncPolicy, template: { metadata: { name: metadata.name }, spec } } }],
      folders,
    };
  };
  return { base: tree("a"), proposal: dice.maybe("ApplicationSet deleted", 0.3) ? { roots: [], folders } : tree("b") };
}
