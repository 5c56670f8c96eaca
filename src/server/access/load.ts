import { totalmem } from "node:os";
import { getHeapStatistics } from "node:v8";
import { A2AError } from "../../protocol/errors.ts";
import type { HostSettings } from "../settings/host.ts";
import { LOOK_EVERY_MS, Pace } from "./pace.ts";

const RETRY_MS = 1000;
const SAFE_SHARE = 0.8;
const AVAILABLE_MEMORY = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);

function busy(rule: string, message: string): A2AError {
  return new A2AError("UNAVAILABLE", message, { rule, retryAfterMs: RETRY_MS });
}

function overloaded(): A2AError {
  return busy("server.overloaded", "The server is too busy to take this call.");
}

/** Turns new calls away while the process has too much to do, so that those it has can finish. */
export class Load {
  limits: HostSettings["shedding"];
  /** Calls and streams in progress. */
  calls = 0;
  isDraining = false;
  isShortOfMemory = false;
  private readonly pace = new Pace();
  private sampledAt = performance.now();
  private readonly sampler = setInterval(() => this.sample(), LOOK_EVERY_MS).unref();

  constructor(limits: HostSettings["shedding"]) {
    this.limits = limits;
  }

  checkRunning(): void {
    if (this.isDraining) throw busy("server.draining", "The server is shutting down.");
  }

  check(): void {
    this.checkRunning();
    if (this.isShortOfMemory || this.pace.isSpent || this.calls >= this.limits.calls) throw overloaded();
  }

  /** A store commits a group at a time, so calls can queue there while the event loop keeps up. */
  checkBacklog(backlogMs: number): void {
    if (backlogMs > this.limits.eventLoopDelay) throw overloaded();
  }

  enter(): void {
    this.calls++;
    this.pace.count();
  }

  leave(): void {
    this.calls--;
  }

  close(): void {
    clearInterval(this.sampler);
  }

  private sample(): void {
    const { memory = AVAILABLE_MEMORY * SAFE_SHARE, eventLoopDelay } = this.limits;
    const { used_heap_size, heap_size_limit, external_memory } = getHeapStatistics();
    const now = performance.now();
    this.pace.look(now - this.sampledAt - LOOK_EVERY_MS, eventLoopDelay);
    this.isShortOfMemory =
      used_heap_size + external_memory > memory || used_heap_size > heap_size_limit * SAFE_SHARE;
    this.sampledAt = now;
  }
}
