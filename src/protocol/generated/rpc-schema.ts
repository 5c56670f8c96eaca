// Generated from proto/rpc.proto by `npm run generate`.
import { defineSchema, type Schema } from "../codec/schema.ts";
import type * as model from "./rpc-model.ts";

export const PackedDetail: Schema<model.PackedDetail> = defineSchema("PackedDetail", [
  { name: "typeUrl", number: 1, type: "string", presence: "filled" },
  { name: "value", number: 2, type: "bytes", presence: "filled" },
]);

export const Status: Schema<model.Status> = defineSchema("Status", [
  { name: "code", number: 1, type: "int32" },
  { name: "message", number: 2, type: "string" },
  { name: "details", number: 3, type: PackedDetail, shape: "list" },
]);

export const ErrorInfo: Schema<model.ErrorInfo> = defineSchema("ErrorInfo", [
  { name: "reason", number: 1, type: "string", presence: "filled" },
  { name: "domain", number: 2, type: "string" },
  { name: "metadata", number: 3, type: "string", shape: "map" },
]);

export const FieldViolation: Schema<model.FieldViolation> = defineSchema("FieldViolation", [
  { name: "field", number: 1, type: "string", presence: "filled" },
  { name: "description", number: 2, type: "string", presence: "filled" },
]);

export const BadRequest: Schema<model.BadRequest> = defineSchema("BadRequest", [
  { name: "fieldViolations", number: 1, type: FieldViolation, shape: "list", presence: "filled" },
]);

export const RetryDelay: Schema<model.RetryDelay> = defineSchema("RetryDelay", [
  { name: "seconds", number: 1, type: "int32" },
  { name: "nanos", number: 2, type: "int32" },
]);

export const RetryInfo: Schema<model.RetryInfo> = defineSchema("RetryInfo", [
  { name: "retryDelay", number: 1, type: RetryDelay },
]);
