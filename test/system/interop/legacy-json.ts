// Just enough of protocol 0.3 to put its clients through the same scenarios as the others.
// It shares nothing with Parley's own translation, which is what those scenarios test.

function toLegacyPart({ text, data, raw, mediaType, filename }) {
  if (text !== undefined) return { kind: "text", text };
  if (data !== undefined) return { kind: "data", data };
  return { kind: "file", file: { bytes: raw, mimeType: mediaType, name: filename } };
}

export function toLegacyRequest({ message, configuration, ...rest }) {
  if (!message) return rest;
  return {
    message: { ...message, kind: "message", role: "user", parts: message.parts.map(toLegacyPart) },
    configuration: { blocking: !configuration?.returnImmediately },
  };
}

function fromLegacyPart({ kind, file, ...content }) {
  return kind === "file" ? { raw: file.bytes, mediaType: file.mimeType, filename: file.name } : content;
}

const EVENT_NAMES = { "status-update": "statusUpdate", "artifact-update": "artifactUpdate" };

export function fromLegacyResult(result, operation) {
  const { kind, ...value } = JSON.parse(JSON.stringify(result), (key, member) => {
    if (key === "parts") return member.map(fromLegacyPart);
    return key === "state" ? `TASK_STATE_${member.toUpperCase().replace("-", "_")}` : member;
  });
  return operation.startsWith("send") ? { [EVENT_NAMES[kind] ?? kind]: value } : value;
}
