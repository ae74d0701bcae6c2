import type { AppKind } from "../app.ts";
import { application } from "./argocd/application.ts";
import { helmRelease } from "./flux/helm-release.ts";
import { kustomization } from "./flux/kustomization.ts";
import type { Strategy } from "./strategy.ts";

/** An ApplicationSet has none, since it needs no server. */
export const STRATEGIES: Partial<Record<AppKind, Strategy>> = {
  Application: application,
  Kustomization: kustomization,
  HelmRelease: helmRelease,
};
