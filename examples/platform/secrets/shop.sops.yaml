apiVersion: v1
kind: Secret
metadata:
  name: payments
stringData:
  PAYMENTS_TOKEN: ENC[AES256_GCM,data:rs4XQbPzztJ1jH5IB8esGuUIwdYgyt1xEvK9h2Y=,iv:IYzcLNKbXdhhIA57Dlem4qthiCwTAd0W01sniWgGTQ4=,tag:nX9uwE37ZP3rUH2zgo8iIg==,type:str]
sops:
  age:
    - enc: |
        -----BEGIN AGE ENCRYPTED FILE-----
        YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBtLzNaVXFic0l2OC9DUWEx
        Yzdsd0Y2a0ZqRTlKMXkrMmxGU2RZOXVpR0VrCnUzOXdZR1JWMlN2ZnM2andWMDJy
        Vnkyd0lKS3grcXc4R2hNdFJvSHgzeEkKLS0tIGw3WUkyYkZMOTlwalRydm5oRGdq
        NUpGb2ZFZ2xhWE9VUnR3dDFGalV1TFkKRqR8kA5Y1m6dt13cbZDbVggsNqID7t2I
        zg/rtYGE2KJobMJZrEjfhbrpm1OWwW+hVG52DHdFWoCEU6ua3sWbUA==
        -----END AGE ENCRYPTED FILE-----
      recipient: age1ledfy2m5yl0jtlkgy0ypvfz6fqmvgv56s7vd3ayyxujaak990prqxc4t3v
  encrypted_regex: ^(data|stringData)$
  lastmodified: "2026-12-31T06:09:46Z"
  mac: ENC[AES256_GCM,data:ZTLlaSnUsGm4Mgyk8CVhgJXBo2yLvRRM+6ltVgGAU5Xd/go5Rnhu671+Wp4psFqge+LWqlSxEwI2KP9MUMQQJLjowp/BVDOmWfFAwgB18fdCusDXZLPiWxf3nuzW0PYjcvG4F9q56ezM27OORrk6LuD2gszP+YiqAnZSzsmjn/0=,iv:XOw1fNQ0Y6vGmLYZfqEdVTZEBRR2d3LZTOfSVH+fxUo=,tag:4pj3HYk1OqFxiGlXRL2aAA==,type:str]
  version: 3.13.1
