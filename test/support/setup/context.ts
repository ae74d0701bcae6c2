import "vitest";

/** What the set-up hands to the tests. */
declare module "vitest" {
  interface ProvidedContext {
    /** Removed when the run ends. */
    scratch: string;
    /** Where programs are installed, for this run and later ones. */
    toolCache: string;
    /** The environment from before the tests were cut off from it. Installers need its settings. */
    outerEnv: Record<string, string | undefined>;
    /** Only in `*.cluster.test.ts` and `*.node.test.ts`. */
    sandbox?: { kubeconfig: string; server: string; version: string; tools: string };
  }
}
