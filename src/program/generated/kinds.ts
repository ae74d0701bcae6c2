export interface BuiltInKinds {}
