import type { Answers, Line, Problem } from "../answers.ts";
import type { Requests } from "../requests.ts";
import { currentToken } from "./token.ts";

export type Endpoint = keyof Requests;

class Failure extends Error {
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.message);
    this.problem = problem;
  }
}

export function problemIn(error: unknown): Problem {
  if (error instanceof Failure) return error.problem;
  if (error instanceof DOMException) return { message: error.message };
  return {
    message: "The console's server does not answer.",
    hint: "If it has been restarted, open the new address that it printed.",
  };
}

async function post<Name extends Endpoint>(
  name: Name,
  request: Requests[Name],
  signal?: AbortSignal,
): Promise<Response> {
  const response = await fetch(`api/${name}`, {
    method: "POST",
    headers: { authorization: `Bearer ${currentToken()}`, "content-type": "application/json" },
    body: JSON.stringify(request),
    signal,
  });
  if (response.ok) return response;
  const { problem, error } = await response.json();
  throw new Failure(problem ?? { message: error });
}

/** Calls back with each value of an answer as it arrives. */
export async function follow<Name extends Endpoint>(
  name: Name,
  request: Requests[Name],
  signal: AbortSignal | undefined,
  take: (value: Answers[Name]) => void,
): Promise<void> {
  const { body } = await post(name, request, signal);
  const reader = (body as NonNullable<typeof body>).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = read.value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() as string;
    for (const text of lines) {
      const { value, problem } = JSON.parse(text) as Line<Answers[Name]>;
      if (problem) throw new Failure(problem);
      take(value as Answers[Name]);
    }
  }
}

export async function ask<Name extends Endpoint>(
  name: Name,
  request: Requests[Name],
  signal?: AbortSignal,
): Promise<Answers[Name]> {
  return (await (await post(name, request, signal)).json()).value;
}

export async function fetchLink(request: Requests["download"]): Promise<Blob> {
  return (await post("download", request)).blob();
}
