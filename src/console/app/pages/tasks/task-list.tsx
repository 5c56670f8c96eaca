import type { VNode } from "preact";
import { stateName } from "../../../../protocol/display.ts";
import type { TaskState } from "../../../../protocol/model.ts";
import type { TaskRow } from "../../../answers.ts";
import { callerName, formatMoment } from "../../format.ts";
import { linkTo, type Query } from "../../route.ts";
import { useSession } from "../../session.ts";
import { StateBadge } from "../../ui/badges.tsx";
import { Listing } from "./listing.tsx";
import type { SearchKind } from "./search-bar.tsx";
import { TaskDetail, taskQuery } from "./task-detail.tsx";

const STATES: readonly TaskState[] = [
  "TASK_STATE_SUBMITTED",
  "TASK_STATE_WORKING",
  "TASK_STATE_INPUT_REQUIRED",
  "TASK_STATE_AUTH_REQUIRED",
  "TASK_STATE_COMPLETED",
  "TASK_STATE_FAILED",
  "TASK_STATE_CANCELED",
  "TASK_STATE_REJECTED",
];

export function taskSearch(isGateway: boolean): SearchKind {
  return {
    fields: { taskId: "Task id", contextId: "Context id", ...(isGateway && { caller: "Caller" }) },
    facet: "state",
    values: Object.fromEntries(STATES.map((state) => [state, stateName(state)])),
  };
}

export function TaskList({ query, search }: { query: Query; search: Query }): VNode {
  const { isGateway } = useSession();
  const { task, caller, tenant } = query;
  const rowOf = ({ taskId, state, owner, at }: TaskRow, index: number): VNode => (
    <tr key={index}>
      <td class="fill">
        <a
          class="cover mono clipped"
          href={linkTo("tasks", { ...query, ...taskQuery(taskId, owner) })}
          aria-current={taskId === task}
          tabIndex={index === 0 || taskId === task ? 0 : -1}
        >
          {taskId}
        </a>
      </td>
      <td>
        <StateBadge state={state} />
      </td>
      {owner && <td class="clipped caller">{callerName(owner)}</td>}
      <td class="muted">{formatMoment(at)}</td>
    </tr>
  );
  return (
    <Listing
      name="tasks"
      search={search}
      heads={["Task", "State", ...(isGateway ? ["Caller"] : []), "Updated"]}
      nothing={
        isGateway
          ? "Each task that goes through the gateway is kept here. Start one in the Playground."
          : "The agent lists no tasks for this caller. Search for a task or a context by its id."
      }
      rowOf={rowOf}
    >
      {() =>
        task && <TaskDetail key={[task, caller, tenant].join()} which={{ taskId: task, caller, tenant }} />
      }
    </Listing>
  );
}
