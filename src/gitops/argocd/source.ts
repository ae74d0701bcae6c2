/** One source of an Application, with the variables of Argo CD's build environment. */
import type { JsonObject } from "../../object/json.ts";
import { scalarAt } from "../fields.ts";
import type { Tree } from "../repository/tree.ts";
import type { AppContext } from "../render/context.ts";

export interface OpenedSource {
  /** With the overrides of `.argocd-source.yaml`. */
  spec: JsonObject;
  tree: Tree;
  folder: string;
  /** Replaces `$ARGOCD_APP_NAME` and the like. */
  expand: (text: string) => string;
}

/** Any other variable is empty, as it is for Argo CD. None is taken from this process's environment. */
export function expander({ id, declared }: AppContext, source: JsonObject, commit: string): (text: string) => string {
  const variables = new Map([
    ["$", "$"],
    ["ARGOCD_APP_NAME", id.name],
    ["ARGOCD_APP_NAMESPACE", scalarAt(declared.manifest, "spec.destination.namespace")],
    ["ARGOCD_APP_PROJECT_NAME", scalarAt(declared.manifest, "spec.project")],
    ["ARGOCD_APP_REVISION", commit],
    ["ARGOCD_APP_REVISION_SHORT", commit.slice(0, 7)],
    ["ARGOCD_APP_REVISION_SHORT_8", commit.slice(0, 8)],
    ["ARGOCD_APP_SOURCE_REPO_URL", scalarAt(source, "repoURL")],
    ["ARGOCD_APP_SOURCE_PATH", scalarAt(source, "path")],
    ["ARGOCD_APP_SOURCE_TARGET_REVISION", scalarAt(source, "targetRevision")],
  ]);
  return (text) =>
    text.replace(
      /\$(?:\{([^}]*)\}|([*#$@!?\d-]|\w+))/g,
      (_, braced?: string, bare?: string) => variables.get(braced ?? bare ?? "") ?? "",
    );
}
