import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

const digestOf = (bytes: Buffer): string => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

/** Serves the archives of the chart `app`, by version, on loopback: as a repository and as an OCI registry. */
export async function serveChart(archives: Record<string, Buffer>): Promise<{ host: string; close: () => void }> {
  const routes = new Map<string, { type: string; body: Buffer }>();
  const serve = (path: string, content: Buffer | object, type = "application/octet-stream") => {
    const body = Buffer.isBuffer(content) ? content : Buffer.from(JSON.stringify(content));
    routes.set(path.replace("DIGEST", digestOf(body)), { type, body });
    return { mediaType: type, digest: digestOf(body), size: body.length };
  };

  const charts = Object.entries(archives).map(([version, archive]) => {
    const chart = { apiVersion: "v2", name: "app", version };
    const manifest = {
      schemaVersion: 2,
      config: serve("/v2/app/blobs/DIGEST", chart, "application/vnd.cncf.helm.config.v1+json"),
      layers: [serve("/v2/app/blobs/DIGEST", archive, "application/vnd.cncf.helm.chart.content.v1.tar+gzip")],
    };
    for (const name of [version, "DIGEST"])
      serve(`/v2/app/manifests/${name}`, manifest, "application/vnd.oci.image.manifest.v1+json");
    serve(`/app-${version}.tgz`, archive);
    return { ...chart, urls: [`app-${version}.tgz`] };
  });
  serve("/index.yaml", { apiVersion: "v1", entries: { app: charts } });
  serve("/v2/app/tags/list", { name: "app", tags: Object.keys(archives) });

  const server = createServer((request, response) => {
    const route = routes.get(request.url ?? "");
    if (!route) return void response.writeHead(404).end();
    const headers = {
      "content-type": route.type,
      "content-length": route.body.length,
      "docker-content-digest": digestOf(route.body),
    };
    response.writeHead(200, headers).end(route.body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { host: `127.0.0.1:${(server.address() as AddressInfo).port}`, close: () => void server.close() };
}
