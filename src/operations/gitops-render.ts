import type { AppId, Destination, RenderOptions } from "../gitops/app.ts";
import { toAppId } from "../gitops/app.ts";
import { Discovery, toApp } from "../gitops/discover.ts";
import { invalid } from "../gitops/failure.ts";
import { objectsOf } from "../gitops/recipe.ts";
import { globMatcher } from "../gitops/repository/glob.ts";
import type { Declared } from "../object/declaration.ts";
import type { Problem } from "../object/problem.ts";
import { withSecretCopies } from "../object/secret-copies.ts";
import { withScratch } from "../source/tool.ts";
import { withSecretsMasked } from "./render/masked.ts";

export interface GitOpsRenderOptions extends Omit<RenderOptions, "scratch"> {
  /** Only the apps with these names, in which `*` matches any text. */
  apps?: string[];
  showSecrets?: boolean;
}

export interface RenderedApp extends AppId {
  parent?: AppId;
  destination: Destination;
  outcome: "rendered" | "fails" | "unknown";
  objects: Declared[];
  problems: Problem[];
}

export interface GitOpsRendering {
  apps: RenderedApp[];
  warnings: Problem[];
}

/** Every app of the working tree, with the objects that its controller would apply. */
export function gitopsRender(options: GitOpsRenderOptions): Promise<GitOpsRendering> {
  return withScratch((scratch) =>
    Discovery.of({ ...options, scratch }, undefined, async (discovery) => {
      const apps = await renderApps(discovery, options);
      const unmatched = options.apps?.find((name) => !apps.some((app) => globMatcher(name, "text")(app.name)));
      if (unmatched !== undefined)
        throw invalid("no-apps", `No app is named ${unmatched}. Leave --app out to see them all.`);
      return { apps, warnings: discovery.warnings() };
    }),
  );
}

async function renderApps(discovery: Discovery, options: GitOpsRenderOptions): Promise<RenderedApp[]> {
  const tests = (options.apps ?? ["*"]).map((name) => globMatcher(name, "text"));
  const nodes = [...(discovery.sides[0]?.nodes.values() ?? [])].filter(({ id }) => tests.some((test) => test(id.name)));
  const apps = await Promise.all(
    nodes.map(async (node): Promise<RenderedApp> => {
      const app = await toApp(node);
      const objects = await objectsOf(app.content, app.declared);
      const named = { ...toAppId(app), parent: app.parent, destination: app.destination };
      if (!Array.isArray(objects)) {
        return {
          ...named,
          outcome: objects.type === "unknown" ? "unknown" : "fails",
          objects: [],
          problems: objects.problems,
        };
      }
      const marked = withSecretCopies(objects).map((each, index) => ({
        ...each,
        secrets: [...(each.secrets ?? []), ...(objects[index]?.secrets ?? [])],
      }));
      return {
        ...named,
        outcome: "rendered",
        objects: options.showSecrets ? objects : marked.map(withSecretsMasked),
        problems: [],
      };
    }),
  );
  return (await discovery.openParents(nodes)) ? renderApps(discovery, options) : apps;
}
