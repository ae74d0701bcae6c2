stack: web-app
sources:
  - stack.ts
environments:
  production: {}
