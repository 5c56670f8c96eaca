// Generated from proto/rpc.proto by `npm run generate`.

export interface Status {
  code?: number;
  message?: string;
  details?: PackedDetail[];
}

/** Laid out like google.protobuf.Any. */
export interface PackedDetail {
  typeUrl: string;
  value: Uint8Array;
}

export interface ErrorInfo {
  reason: string;
  domain?: string;
  metadata?: Record<string, string>;
}

export interface BadRequest {
  fieldViolations: FieldViolation[];
}

export interface FieldViolation {
  field: string;
  description: string;
}

export interface RetryInfo {
  retryDelay?: RetryDelay;
}

/** Laid out like google.protobuf.Duration, for delays that fit 32 bits. */
export interface RetryDelay {
  seconds?: number;
  nanos?: number;
}
