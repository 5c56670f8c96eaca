import { z } from "zod";
import { type LinkInput, linkOptions } from "../client/open-link.ts";
import { timeoutSetting } from "../protocol/settings/pieces.ts";
import type { Progress } from "./report.ts";

const text = z.string().min(1);

export const checkOptions = linkOptions
  .pick({ policy: true, credentials: true, egress: true, broker: true, onWire: true })
  .extend({
    /** Sends no message and cancels nothing. */
    readOnly: z.boolean().default(false),
    /** An existing task to read through every interface. It is never changed. */
    taskId: text.optional(),
    /** What to say to the agent. A skill's example is never used, since it may do something. */
    text: text.default("Hello. This is a connection test, so please answer briefly and take no action."),
    /** What keeps the agent at work for long enough to be canceled. The default is `text`. */
    slowText: text.optional(),
    /** URIs to activate, besides those that the card requires. */
    extensions: z.array(text).readonly().optional(),
    /** The longest wait for one answer, stream or task. */
    timeout: timeoutSetting.prefault("60s"),
    signal: z.instanceof(AbortSignal).optional(),
    onProgress: z.custom<(progress: Progress) => void>().optional(),
  });

export interface CheckAgentOptions
  extends Omit<z.input<typeof checkOptions>, "credentials" | "egress">,
    Pick<LinkInput, "credentials" | "egress"> {}

export type Settings = z.output<typeof checkOptions>;
