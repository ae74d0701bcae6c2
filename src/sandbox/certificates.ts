/** X.509 certificates, which Node can read but not write. Only as much DER as two fixed shapes need. */
import { generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";

const DAY = 86_400_000;
const OID = {
  ecdsaWithSha256: "2a8648ce3d040302",
  commonName: "550403",
  keyUsage: "551d0f",
  subjectAltName: "551d11",
  basicConstraints: "551d13",
  extendedKeyUsage: "551d25",
  serverAuth: "2b06010505070301",
};

function der(tag: number, ...parts: Buffer[]): Buffer {
  const body = Buffer.concat(parts);
  const size = body.length;
  const length = size < 0x80 ? [size] : size < 0x100 ? [0x81, size] : [0x82, size >> 8, size & 0xff];
  return Buffer.concat([Buffer.from([tag, ...length]), body]);
}

const TRUE = der(0x01, Buffer.of(0xff));
const sequence = (...parts: Buffer[]): Buffer => der(0x30, ...parts);
const oid = (name: keyof typeof OID): Buffer => der(0x06, Buffer.from(OID[name], "hex"));
const named = (name: string): Buffer => sequence(der(0x31, sequence(oid("commonName"), der(0x0c, Buffer.from(name)))));
const critical = (name: keyof typeof OID, value: Buffer): Buffer => sequence(oid(name), TRUE, der(0x04, value));
const optional = (name: keyof typeof OID, value: Buffer): Buffer => sequence(oid(name), der(0x04, value));

/** RFC 5280 wants two-digit years until 2049, and four-digit ones after. */
function time(milliseconds: number): Buffer {
  const text = `${new Date(milliseconds).toISOString().replace(/\D/g, "").slice(0, 14)}Z`;
  return text < "2050" ? der(0x17, Buffer.from(text.slice(2))) : der(0x18, Buffer.from(text));
}

interface Party {
  name: string;
  publicKey: KeyObject;
  privateKey: KeyObject;
}

const party = (name: string): Party => ({ name, ...generateKeyPairSync("ec", { namedCurve: "P-256" }) });

function certify(subject: Party, issuer: Party, extensions: Buffer[]): string {
  const algorithm = sequence(oid("ecdsaWithSha256"));
  const content = sequence(
    der(0xa0, der(0x02, Buffer.of(2))),
    // The leading byte keeps the serial number positive, and its encoding minimal.
    der(0x02, Buffer.of(1), randomBytes(15)),
    algorithm,
    named(issuer.name),
    sequence(time(Date.now() - DAY), time(Date.now() + 365 * DAY)),
    named(subject.name),
    subject.publicKey.export({ type: "spki", format: "der" }),
    der(0xa3, sequence(...extensions)),
  );
  const signed = sequence(content, algorithm, der(0x03, Buffer.of(0), sign("sha256", content, issuer.privateKey)));
  const lines = signed.toString("base64").replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
}

/**
 * A fresh authority, and a certificate from it for `127.0.0.1` and `localhost`, all as PEM.
 * The authority's key is thrown away, so that nothing else can ever be signed with it.
 */
export function loopbackCertificate(): { ca: string; cert: string; key: string } {
  const authority = party("leadline-sandbox-ca");
  const server = party("leadline-sandbox");
  return {
    ca: certify(authority, authority, [
      critical("basicConstraints", sequence(TRUE)),
      critical("keyUsage", der(0x03, Buffer.of(2, 0x04))), // signs certificates
    ]),
    cert: certify(server, authority, [
      critical("keyUsage", der(0x03, Buffer.of(7, 0x80))), // signs handshakes
      optional("extendedKeyUsage", sequence(oid("serverAuth"))),
      optional("subjectAltName", sequence(der(0x82, Buffer.from("localhost")), der(0x87, Buffer.of(127, 0, 0, 1)))),
    ]),
    key: server.privateKey.export({ type: "pkcs8", format: "pem" }).toString(),
  };
}
