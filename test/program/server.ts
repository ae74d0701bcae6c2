/** Plain requests to a sandbox, with none of Leadline's code. A kubectl for each would cost more than the tests. */
import { readFileSync } from "node:fs";
import { request } from "node:https";
import { text } from "node:stream/consumers";
import type { Manifest } from "../../src/object/manifest.ts";
import { makeNamespace, uniqueName } from "../support/cluster.ts";

export interface Place {
  kubeconfig: string;
  namespace: string;
}

/** The first value of a key in a sandbox's kubeconfig. */
export function setting(kubeconfig: string, key: string): string {
  return new RegExp(`${key}: "?([^"\\n]*)`).exec(readFileSync(kubeconfig, "utf8"))?.[1] ?? "";
}

function send(kubeconfig: string, method: string, path: string, body?: object): Promise<Manifest | undefined> {
  const ca = Buffer.from(setting(kubeconfig, "certificate-authority-data"), "base64");
  const headers = {
    authorization: `Bearer ${setting(kubeconfig, "token")}`,
    "content-type": "application/apply-patch+yaml",
  };
  return new Promise((resolve, reject) => {
    request(setting(kubeconfig, "server") + path, { method, ca, headers }, (response) => {
      const { statusCode = 0 } = response;
      text(response).then((answer) => {
        if (statusCode < 300) resolve(JSON.parse(answer) as Manifest);
        else if (statusCode === 404 && method === "GET") resolve(undefined);
        else reject(new Error(`${method} ${path}: ${answer}`));
      }, reject);
    })
      .on("error", reject)
      .end(body && JSON.stringify(body));
  });
}

const GROUPS: Record<string, string> = { job: "apis/batch/v1", cluster: "apis/cluster.x-k8s.io/v1beta1" };

function pathOf(object: string, namespace: string): string {
  const [kind = "", name] = object.split("/");
  return `/${GROUPS[kind] ?? "api/v1"}${namespace && `/namespaces/${namespace}`}/${kind}s/${name}`;
}

/** An object such as `configmap/app`, if it is there. */
export function live(object: string, { kubeconfig, namespace }: Place): Promise<Manifest | undefined> {
  return send(kubeconfig, "GET", pathOf(object, namespace));
}

export async function remove(object: string, { kubeconfig, namespace }: Place): Promise<void> {
  await send(kubeconfig, "DELETE", pathOf(object, namespace));
}

async function write(kind: string, name: string, fields: object, { kubeconfig, namespace }: Place): Promise<void> {
  const path = `${pathOf(`${kind.toLowerCase()}/${name}`, namespace)}?fieldManager=controller`;
  await send(kubeconfig, "PATCH", path, { apiVersion: "v1", kind, metadata: { name }, ...fields });
}

/** Writes a Secret as a controller does, outside any stack. */
export function writeSecret(name: string, stringData: Record<string, string>, place: Place): Promise<void> {
  return write("Secret", name, { stringData }, place);
}

/** Makes a namespace. */
export async function freshPlace(kubeconfig: string, namespace = uniqueName("program")): Promise<Place> {
  await makeNamespace(namespace, kubeconfig);
  return { kubeconfig, namespace };
}
