export type { Json } from "../object/json.ts";
