import { z } from "zod";
import { filePath } from "../../protocol/settings/pieces.ts";

const s3Schema = z.strictObject({
  url: z.url({ protocol: /^https?$/ }).describe("The bucket's URL, and after it any prefix for the keys."),
  region: z.string().min(1).default("us-east-1").describe("The region that requests are signed for."),
  accessKeyId: z.string().min(1).describe("The id of the access key."),
  secretAccessKey: z.string().min(1).describe("Its secret."),
  sessionToken: z.string().min(1).optional().describe("For temporary credentials."),
  pathStyle: z
    .boolean()
    .optional()
    .describe(
      "Whether the URL's first path element is the bucket. By default it is, unless the host is <bucket>.s3.*.",
    ),
});

export const blobLocationSchema = z
  .union([z.literal("memory"), filePath, z.strictObject({ s3: s3Schema })])
  .describe(
    'Where checked files are kept: a folder, an S3-compatible bucket, or "memory" for a temporary folder.',
  );

export type BlobLocation = z.input<typeof blobLocationSchema>;
export type S3Settings = z.output<typeof s3Schema>;
